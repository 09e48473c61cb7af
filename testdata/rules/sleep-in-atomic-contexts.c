/* The context of a function comes from its registration. */
#include "kernel.h"

struct card {
	struct timer_list timer;
	struct tasklet_struct tasklet;
	struct napi_struct napi;
	struct rcu_head rcu;
	struct work_struct work;
};

static irqreturn_t in_irq_handler(int irq, void *data)
{
	msleep(1);	/* expect: sleep-in-atomic */
	return IRQ_WAKE_THREAD;
}

static irqreturn_t in_irq_thread(int irq, void *data)
{
	msleep(1);
	return IRQ_HANDLED;
}

static void in_timer(struct timer_list *timer)
{
	msleep(1);	/* expect: sleep-in-atomic */
}

static void in_tasklet(struct tasklet_struct *tasklet)
{
	msleep(1);	/* expect: sleep-in-atomic */
}

static int in_poll(struct napi_struct *napi, int budget)
{
	msleep(1);	/* expect: sleep-in-atomic */
	return 0;
}

static void in_rcu_callback(struct rcu_head *head)
{
	synchronize_rcu();	/* expect: sleep-in-atomic */
}

static void in_work(struct work_struct *work)
{
	msleep(1);
}

int set_up(struct card *c, struct net_device *dev, spinlock_t *lock, int irq)
{
	timer_setup(&c->timer, in_timer, 0);
	tasklet_setup(&c->tasklet, in_tasklet);
	netif_napi_add(dev, &c->napi, in_poll);
	call_rcu(&c->rcu, in_rcu_callback);
	/* Deferred work inherits no lock. */
	scoped_guard(spinlock, lock) {
		INIT_WORK(&c->work, in_work);
		schedule_work(&c->work);
	}
	return request_threaded_irq(irq, in_irq_handler, in_irq_thread, 0, "card", c);
}
