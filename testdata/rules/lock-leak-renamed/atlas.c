#include "index.h"

int first_page(struct index *index)
{
	if (search_open(index))
		return -1;
	if (search_next(index))
		return -2;	/* expect: lock-leak */
	search_close(index);
	return 0;
}

int first_page_fixed(struct index *index)
{
	int err = search_open(index);

	if (err)
		return err;
	err = search_next(index);
	search_close(index);
	return err;
}
