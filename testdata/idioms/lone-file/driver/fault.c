/* The other halves of these hand-overs lie in another folder. */
/* only this file is named */
#include "../include/region.h"

int region_fault(struct region *r)
{
	int err = region_pin(r);

	if (err)
		return err;
	r->pages++;
	mutex_unlock(&r->lock);
	return 0;
}

int region_remap(struct region *r)
{
	mutex_unlock(&r->map_lock);
	return r->pages;
}
