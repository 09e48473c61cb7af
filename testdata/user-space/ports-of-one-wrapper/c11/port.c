#include <threads.h>
#include <stdlib.h>
#include "../port.h"

struct latch {
	mtx_t mutex;
};

void latch_close(struct latch *latch)
{
	mtx_lock(&latch->mutex);
}

void latch_open(struct latch *latch)
{
	mtx_unlock(&latch->mutex);
}

void port_halt(void)
{
	abort();
}
