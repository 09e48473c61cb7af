#include "bin.h"

int bin_pick(struct bin *bin)
{
	mutex_lock(&bin->lock);
	if (!bin->free) {
		mutex_unlock(&bin->lock);
		bin_refill(bin);
		mutex_lock(&bin->lock);
	}
	return --bin->free;
}
