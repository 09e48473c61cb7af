/* Waiting for work, a timer, an interrupt, a thread and sysfs readers. */
#include "kernel.h"

struct lamp {
	struct mutex work_lock, irq_lock, thread_lock, show_lock;
	spinlock_t timer_lock;
	struct work_struct work, quiet_work;
	struct timer_list timer;
	struct task_struct *thread;
};

static void lamp_work(struct work_struct *work)
{
	guard(mutex)(&container_of(work, struct lamp, work)->work_lock);
}

static void lamp_quiet_work(struct work_struct *work)
{
}

static void lamp_timer(struct timer_list *timer)
{
	guard(spinlock)(&container_of(timer, struct lamp, timer)->timer_lock);
}

static irqreturn_t lamp_irq_thread(int irq, void *data)
{
	struct lamp *l = data;

	guard(mutex)(&l->irq_lock);
	return IRQ_HANDLED;
}

static int lamp_thread(void *data)
{
	struct lamp *l = data;

	while (!kthread_should_stop()) {
		guard(mutex)(&l->thread_lock);
	}
	return 0;
}

static ssize_t glow_show(struct device *dev, struct device_attribute *attr, char *page)
{
	struct lamp *l = dev_get_drvdata(dev);

	guard(mutex)(&l->show_lock);
	return 0;
}
static DEVICE_ATTR_RO(glow);

int start(struct lamp *l, int irq)
{
	INIT_WORK(&l->work, lamp_work);
	INIT_WORK(&l->quiet_work, lamp_quiet_work);
	timer_setup(&l->timer, lamp_timer, 0);
	l->thread = kthread_run(lamp_thread, l, "lamp");
	return request_threaded_irq(irq, NULL, lamp_irq_thread, 0, "lamp", l);
}

void stop(struct lamp *l, struct device *dev, int irq)
{
	scoped_guard(mutex, &l->work_lock)
		flush_work(&l->work);	/* expect: wait-under-lock */
	scoped_guard(spinlock_bh, &l->timer_lock)
		del_timer_sync(&l->timer);	/* expect: wait-under-lock */
	scoped_guard(mutex, &l->irq_lock)
		free_irq(irq, l);	/* expect: wait-under-lock */
	scoped_guard(mutex, &l->thread_lock)
		kthread_stop(l->thread);	/* expect: wait-under-lock */
	scoped_guard(mutex, &l->show_lock)
		device_remove_file(dev, &dev_attr_glow);	/* expect: wait-under-lock */
}

void stop_fixed(struct lamp *l, struct device *dev, int irq)
{
	scoped_guard(mutex, &l->work_lock) {
		cancel_work(&l->work);
		cancel_work_sync(&l->quiet_work);
	}
	scoped_guard(spinlock_bh, &l->timer_lock)
		del_timer(&l->timer);
	flush_work(&l->work);
	del_timer_sync(&l->timer);
	free_irq(irq, l);
	kthread_stop(l->thread);
	device_remove_file(dev, &dev_attr_glow);
}
