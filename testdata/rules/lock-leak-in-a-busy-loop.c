/* A lock that is lost in one arm of a loop piles up under those of the other arms. */
#include "kernel.h"

struct sorter {
	spinlock_t lock;
	int bins[6];
};

int sorter_next(struct sorter *sorter);

#define COUNT(sorter, bin) do { \
	spin_lock_bh(&(sorter)->lock); \
	(sorter)->bins[bin]++; \
	spin_unlock_bh(&(sorter)->lock); \
} while (0)

void sorter_run(struct sorter *sorter)
{
	int kind;

	while ((kind = sorter_next(sorter))) {
		if (kind & 1)
			COUNT(sorter, 0);
		if (kind & 2)
			COUNT(sorter, 1);
		if (kind & 4)
			COUNT(sorter, 2);
		if (kind & 8)
			COUNT(sorter, 3);
		if (kind & 16) {
			spin_lock_bh(&sorter->lock);
			sorter->bins[4]++;
		}
	}
} /* expect: lock-leak */
