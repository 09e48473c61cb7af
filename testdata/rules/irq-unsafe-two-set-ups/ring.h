#include "kernel.h"

struct ring {
	spinlock_t lock;
	int head;
};

void ring_rewind(struct ring *ring);
