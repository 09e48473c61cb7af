/* Caller and callee each ask the device for its driver's data, and get the same object. */
#include "kernel.h"

struct device;
void *dev_get_drvdata(const struct device *dev);

struct lamp {
	struct mutex lock;
	int level;
};

static int lamp_level(struct device *dev)
{
	struct lamp *lamp = dev_get_drvdata(dev);
	int level;

	mutex_lock(&lamp->lock);
	level = lamp->level;
	mutex_unlock(&lamp->lock);
	return level;
}

void lamp_brighten(struct device *dev)
{
	struct lamp *lamp = dev_get_drvdata(dev);

	mutex_lock(&lamp->lock);
	lamp->level = lamp_level(dev) + 1; /* expect: double-lock */
	mutex_unlock(&lamp->lock);
}

void lamp_match(struct device *dev, struct device *other)
{
	struct lamp *lamp = dev_get_drvdata(dev);

	mutex_lock(&lamp->lock);
	lamp->level = lamp_level(other);
	mutex_unlock(&lamp->lock);
}
