/* expect nothing */
#include "../include/region.h"

int region_pin(struct region *r)
{
	if (r->pages > 64)
		return -ENOMEM;
	mutex_lock(&r->lock);
	return 0;
}

int region_grow(struct region *r)
{
	mutex_lock(&r->map_lock);
	return region_remap(r);
}
