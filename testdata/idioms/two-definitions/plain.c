/* A build has this file or eager.c. In both, bin_pick() returns with the lock. */
/* expect nothing */
#include "bin.h"

int bin_pick(struct bin *bin)
{
	mutex_lock(&bin->lock);
	return bin->free ? --bin->free : -1;
}

int bin_take(struct bin *bin)
{
	int slot = bin_pick(bin);

	mutex_unlock(&bin->lock);
	return slot;
}
