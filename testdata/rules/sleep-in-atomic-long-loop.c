/* The first turn gets to the sleep. The paths through the rest of the loop are too many to try before that one. */
#include "kernel.h"

struct loom { spinlock_t lock; int rows, threads, knots[9]; };
void weave(int thread);

#define PASS(n) for (int i = 0; i < l->knots[n]; i++) if (l->knots[i]) weave(i);
#define PASSES PASS(0) PASS(1) PASS(2) PASS(3) PASS(4) PASS(5) PASS(6) PASS(7) PASS(8)

static void rest(struct loom *l)
{
	for (int i = 0; i < l->threads; i++)
		msleep(1);
}

void run(struct loom *l)
{
	guard(spinlock)(&l->lock);
	for (int row = 0; row < l->rows; row++) {
		if (l->threads > 0)
			weave(0);
		rest(l); /* expect: sleep-in-atomic */
		PASSES
		PASSES
	}
}
