#include "kernel.h"

struct index { struct mutex lock; };

/* Two modules share this code, so each gives it names of its own. */
#define search_open atlas_search_open
#define search_close atlas_search_close

int search_open(struct index *index);
void search_close(struct index *index);
int search_next(struct index *index);
