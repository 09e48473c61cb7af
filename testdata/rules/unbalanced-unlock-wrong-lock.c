/* One lock is taken and another released. */
#include "kernel.h"

struct tank { struct mutex inlet; struct mutex outlet; int level; };

void fill(struct tank *t)
{
	mutex_lock(&t->inlet);
	t->level++;
	mutex_unlock(&t->outlet);	/* expect: unbalanced-unlock */
}	/* expect: lock-leak */

void fill_fixed(struct tank *t)
{
	mutex_lock(&t->inlet);
	t->level++;
	mutex_unlock(&t->inlet);
}
