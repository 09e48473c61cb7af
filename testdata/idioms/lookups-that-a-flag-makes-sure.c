/* A lookup keeps the lock unless it fails, and with this flag it cannot. */
#include "kernel.h"

struct ledger { struct mutex lock; int *lines, spare; };

static int *find_line(struct ledger *l, int may_add)
{
	mutex_lock(&l->lock);
	if (l->lines)
		return l->lines;
	if (!may_add) {
		mutex_unlock(&l->lock);
		return NULL;
	}
	l->lines = &l->spare;
	return l->lines;
}

void credit(struct ledger *l)
{
	*find_line(l, 1) += 1;
	mutex_unlock(&l->lock);
}

void debit(struct ledger *l)
{
	int *line = find_line(l, 0);

	if (line)
		*line -= 1;
	mutex_unlock(&l->lock);	/* expect: unbalanced-unlock */
}
