/* The allocation flags are one of several constants. */
#include "kernel.h"

#define __GFP_ZERO 0x100

struct bin {
	spinlock_t lock;
	bool wiped, busy;
	void *room;
};

static void *bin_room(bool hurried)
{
	return kmalloc(64, hurried ? GFP_ATOMIC : GFP_KERNEL);
}

void bin_grow(struct bin *bin)
{
	spin_lock(&bin->lock);
	bin->room = bin_room(false); /* expect: sleep-in-atomic */
	spin_unlock(&bin->lock);
}

void bin_grow_fixed(struct bin *bin)
{
	spin_lock(&bin->lock);
	bin->room = bin_room(true);
	spin_unlock(&bin->lock);
}

void bin_renew(struct bin *bin)
{
	gfp_t flags = GFP_KERNEL;

	if (bin->wiped)
		flags |= __GFP_ZERO;
	spin_lock(&bin->lock);
	bin->room = kmalloc(64, flags); /* expect: sleep-in-atomic */
	spin_unlock(&bin->lock);
}

/* One test picks both the lock and the flags. */
void bin_renew_fixed(struct bin *bin, bool shared)
{
	gfp_t flags = GFP_KERNEL;

	if (shared) {
		spin_lock(&bin->lock);
		flags = GFP_ATOMIC;
	}
	bin->room = kmalloc(64, flags);
	if (shared)
		spin_unlock(&bin->lock);
}

static void *bin_spare(struct bin *bin, bool patient)
{
	return kmalloc(64, patient && !bin->busy ? GFP_KERNEL : GFP_ATOMIC);
}

void bin_stock(struct bin *bin)
{
	spin_lock(&bin->lock);
	bin->busy = true;
	bin->room = bin_spare(bin, true);
	spin_unlock(&bin->lock);
}

/* The caller works out which flags will do. */
void bin_grow_as_allowed(struct bin *bin)
{
	spin_lock(&bin->lock);
	bin->room = bin_room(bin->busy);
	spin_unlock(&bin->lock);
}
