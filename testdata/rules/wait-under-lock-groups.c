/* To remove a group waits for the attributes that are listed in it, and for no others. */
#include "kernel.h"

struct attribute_group { struct device_attribute **attrs; };
void sysfs_remove_group(void *kobj, const struct attribute_group *group);

static DEFINE_MUTEX(lamp_lock);
static int glow;

static ssize_t glow_show(struct device *dev, struct device_attribute *attr, char *page)
{
	mutex_lock(&lamp_lock);
	page[0] = glow;
	mutex_unlock(&lamp_lock);
	return 1;
}
static DEVICE_ATTR_RO(glow);

static ssize_t model_show(struct device *dev, struct device_attribute *attr, char *page)
{
	return 0;
}
static DEVICE_ATTR_RO(model);

static struct device_attribute *live_attrs[] = { &dev_attr_glow, NULL };
static const struct attribute_group live_group = { .attrs = live_attrs };
static struct device_attribute *fixed_attrs[] = { &dev_attr_model, NULL };
static const struct attribute_group fixed_group = { .attrs = fixed_attrs };

void remove_lamp(struct device *dev)
{
	mutex_lock(&lamp_lock);
	sysfs_remove_group(dev, &fixed_group);
	sysfs_remove_group(dev, &live_group);	/* expect: wait-under-lock */
	mutex_unlock(&lamp_lock);
}
