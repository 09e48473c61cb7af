/* A thread takes a lock whenever it is told to, and a function beside it gives the lock back. */
#include "kernel.h"

struct weir { struct rw_semaphore closed; };
bool told_to_close(struct weir *w);
bool told_to_open(struct weir *w);

static void weir_reopened(struct weir *w) __releases(&w->closed)
{
	up_write(&w->closed);
}

static int keeper(void *data)
{
	struct weir *w = data;

	for (;;) {
		if (told_to_close(w))
			down_write(&w->closed);	/* expect-note: double-lock */
		if (told_to_open(w))
			weir_reopened(w);
	}
}

void weir_start(struct weir *w)
{
	kthread_run(keeper, w, "weir");
}
