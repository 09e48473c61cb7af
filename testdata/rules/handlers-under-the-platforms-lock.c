/* The network stack holds the RTNL around an operation and a device notifier, and may not sleep in some others. */
#include "kernel.h"

struct link_device;

struct net_device_ops {
	int (*ndo_stop)(struct link_device *dev);
	void (*ndo_get_stats64)(struct link_device *dev);
};

struct notifier_block {
	int (*notifier_call)(struct notifier_block *block, unsigned long event, void *data);
};

int register_netdevice_notifier(struct notifier_block *block);
int register_inet6addr_notifier(struct notifier_block *block);

struct ferry {
	spinlock_t lock;
	struct work_struct refit, sweep;
	struct notifier_block on_address;
	const struct net_device_ops *lower;
};

struct ferry *netdev_priv(struct link_device *dev);

static void ferry_refit(struct work_struct *work)
{
	rtnl_lock();
	rtnl_unlock();
}

static void ferry_sweep(struct work_struct *work)
{
	msleep(1);
}

static int ferry_stop(struct link_device *dev)
{
	struct ferry *ferry = netdev_priv(dev);

	cancel_work_sync(&ferry->sweep);
	cancel_work_sync(&ferry->refit); /* expect: wait-under-lock */
	return 0;
}

/* The table that it keeps is that of the device below, and not its own. */
static void ferry_stats(struct link_device *dev)
{
	struct ferry *ferry = netdev_priv(dev);

	spin_lock(&ferry->lock);
	ferry->lower->ndo_get_stats64(dev);
	spin_unlock(&ferry->lock);
}

void ferry_report(struct link_device *dev)
{
	struct ferry *ferry = netdev_priv(dev);

	spin_lock(&ferry->lock);
	ferry->lower->ndo_get_stats64(dev);
	spin_unlock(&ferry->lock);
}

const struct net_device_ops ferry_ops = { .ndo_stop = ferry_stop, .ndo_get_stats64 = ferry_stats };

static int ferry_device_event(struct notifier_block *block, unsigned long event, void *data)
{
	rtnl_lock(); /* expect: double-lock */
	rtnl_unlock();
	return 0;
}

static int ferry_address_event(struct notifier_block *block, unsigned long event, void *data)
{
	msleep(1); /* expect: sleep-in-atomic */
	return 0;
}

static struct notifier_block on_device = { .notifier_call = ferry_device_event };

void ferry_launch(struct ferry *ferry)
{
	INIT_WORK(&ferry->refit, ferry_refit);
	INIT_WORK(&ferry->sweep, ferry_sweep);
	ferry->on_address.notifier_call = ferry_address_event;
	register_inet6addr_notifier(&ferry->on_address);
	register_netdevice_notifier(&on_device);
}

/* It takes the RTNL only if that is free. */
int rtnl_is_locked(void);

static void ferry_moor(struct ferry *ferry)
{
	bool is_free = !rtnl_is_locked();

	if (is_free)
		rtnl_lock();
	msleep(1);
	if (is_free)
		rtnl_unlock();
}

void ferry_dock(struct ferry *ferry)
{
	rtnl_lock();
	ferry_moor(ferry);
	rtnl_unlock();
}
