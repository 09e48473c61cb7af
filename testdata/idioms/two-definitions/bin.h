#include "kernel.h"

struct bin {
	struct mutex lock;
	int free;
};

int bin_pick(struct bin *bin);
int bin_refill(struct bin *bin);
