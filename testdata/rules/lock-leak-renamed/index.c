#include "index.h"

int search_open(struct index *index)
{
	mutex_lock(&index->lock);
	return 0;
}

void search_close(struct index *index)
{
	mutex_unlock(&index->lock);
}
