/* Removing a device waits for its own attributes, and not for those of its parent. */
#include "kernel.h"

void device_unregister(struct device *dev);

struct rack { struct device dev; struct mutex lock; int trays; };
struct tray { struct device dev; struct rack *rack; };

static ssize_t trays_show(struct device *dev, struct device_attribute *attr, char *page)
{
	struct rack *r = container_of(dev, struct rack, dev);

	guard(mutex)(&r->lock);
	return r->trays;
}
static DEVICE_ATTR_RO(trays);

void rack_eject(struct rack *r, struct tray *t)
{
	mutex_lock(&r->lock);
	device_unregister(&t->dev);
	mutex_unlock(&r->lock);
}

void rack_dismantle(struct rack *r)
{
	mutex_lock(&r->lock);
	device_unregister(&r->dev);	/* expect: wait-under-lock */
	mutex_unlock(&r->lock);
}
