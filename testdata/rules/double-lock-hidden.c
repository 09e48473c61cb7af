/* The second acquisition is in a release callback, or in a core function. */
#include "kernel.h"

struct port { struct kref ref; struct list_head node; struct net_device *dev; };

static DEFINE_MUTEX(ports_lock);

static void port_release(struct kref *ref)
{
	struct port *p = container_of(ref, struct port, ref);

	mutex_lock(&ports_lock);
	list_del(&p->node);
	mutex_unlock(&ports_lock);
	kfree(p);
}

void put(struct port *p)
{
	mutex_lock(&ports_lock);
	kref_put(&p->ref, port_release);	/* expect: double-lock */
	mutex_unlock(&ports_lock);
}

void put_fixed(struct port *p)
{
	mutex_lock(&ports_lock);
	mutex_unlock(&ports_lock);
	kref_put(&p->ref, port_release);
}

int publish(struct port *p)
{
	int err;

	rtnl_lock();
	err = register_netdev(p->dev);	/* expect: double-lock */
	rtnl_unlock();
	return err;
}

int publish_fixed(struct port *p)
{
	int err;

	rtnl_lock();
	err = register_netdevice(p->dev);
	rtnl_unlock();
	return err;
}
