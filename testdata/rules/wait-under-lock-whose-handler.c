/* What a waited-for handler needs is not always what its code could take. */
#include "kernel.h"

/* Each request names the function that ends it. */
struct order {
	struct work_struct work;
	void (*done)(struct order *order);
	int state;
};
static DEFINE_MUTEX(desk_lock);

static void order_work(struct work_struct *work)
{
	struct order *order = container_of(work, struct order, work);

	order->done(order);
}

static void order_send(struct order *order, void (*done)(struct order *order))
{
	order->done = done;
	INIT_WORK(&order->work, order_work);
	schedule_work(&order->work);
}

static void order_noted(struct order *order)
{
	order->state = 1;
}

static void order_filed(struct order *order)
{
	mutex_lock(&desk_lock);
	order->state = 2;
	mutex_unlock(&desk_lock);
}

void order_quietly(struct order *order)
{
	mutex_lock(&desk_lock);
	order_send(order, order_noted);
	flush_work(&order->work);
	mutex_unlock(&desk_lock);
}

void order_and_file(struct order *order)
{
	mutex_lock(&desk_lock);
	order_send(order, order_filed);
	flush_work(&order->work); /* expect: wait-under-lock */
	mutex_unlock(&desk_lock);
}

/* A pause lets go of the lock if its caller has it, and takes it back. The work item never has it. */
struct kiln {
	struct mutex lock;
	struct work_struct cool;
	void *owner;
};

static void kiln_pause(struct kiln *kiln, void *me)
{
	bool is_mine = kiln->owner == me;

	if (is_mine)
		mutex_unlock(&kiln->lock);
	msleep(5);
	if (is_mine)
		mutex_lock(&kiln->lock);
}

static void kiln_cool(struct work_struct *work)
{
	kiln_pause(container_of(work, struct kiln, cool), work);
}

void kiln_init(struct kiln *kiln)
{
	INIT_WORK(&kiln->cool, kiln_cool);
}

void kiln_fire(struct kiln *kiln)
{
	mutex_lock(&kiln->lock);
	kiln_pause(kiln, kiln);
	cancel_work_sync(&kiln->cool);
	mutex_unlock(&kiln->lock);
}

/* The wait would hang only by an order that is itself the wrong half of a cycle. */
static DEFINE_MUTEX(belt_lock);
static DEFINE_MUTEX(roller_lock);
static DEFINE_MUTEX(motor_lock);
static struct work_struct belt_work;

static void belt_run(struct work_struct *work)
{
	mutex_lock(&belt_lock);
	mutex_unlock(&belt_lock);
}

void belt_init(void)
{
	INIT_WORK(&belt_work, belt_run);
}

void belt_tighten(void)
{
	mutex_lock(&belt_lock);
	mutex_lock(&roller_lock);
	mutex_unlock(&roller_lock);
	mutex_unlock(&belt_lock);
}

void motor_start(void)
{
	mutex_lock(&motor_lock);
	mutex_lock(&roller_lock);
	mutex_unlock(&roller_lock);
	mutex_unlock(&motor_lock);
}

void motor_reverse(void)
{
	mutex_lock(&motor_lock);
	mutex_lock(&roller_lock);
	mutex_unlock(&roller_lock);
	mutex_unlock(&motor_lock);
}

void roller_jam(void)
{
	mutex_lock(&roller_lock);
	mutex_lock(&motor_lock); /* expect: lock-order */
	mutex_unlock(&motor_lock);
	mutex_unlock(&roller_lock);
}

void motor_stop(void)
{
	mutex_lock(&motor_lock);
	cancel_work_sync(&belt_work);
	mutex_unlock(&motor_lock);
}

void roller_stop(void)
{
	mutex_lock(&roller_lock);
	cancel_work_sync(&belt_work); /* expect: wait-under-lock */
	mutex_unlock(&roller_lock);
}

/* An attribute that was made at run time has none of the handlers that are defined with theirs. */
struct tag { struct device_attribute attr; };
struct shelf {
	struct mutex lock;
	struct device dev;
	int load;
};

static ssize_t load_show(struct device *dev, struct device_attribute *attr, char *page)
{
	struct shelf *shelf = container_of(dev, struct shelf, dev);

	mutex_lock(&shelf->lock);
	*page = shelf->load;
	mutex_unlock(&shelf->lock);
	return 1;
}
static DEVICE_ATTR_RO(load);

void shelf_untag(struct shelf *shelf, struct tag *tag)
{
	mutex_lock(&shelf->lock);
	device_remove_file(&shelf->dev, &tag->attr);
	mutex_unlock(&shelf->lock);
}

void shelf_clear(struct shelf *shelf)
{
	mutex_lock(&shelf->lock);
	device_remove_file(&shelf->dev, &dev_attr_load); /* expect: wait-under-lock */
	mutex_unlock(&shelf->lock);
}

/* An interrupt is freed by the pointer with which it was requested. */
struct vector { int number; };
struct mixer {
	struct mutex lock;
	struct vector fault, done;
	int state;
};

static irqreturn_t mixer_fault(int irq, void *data)
{
	struct mixer *mixer = container_of(data, struct mixer, fault);

	mutex_lock(&mixer->lock);
	mixer->state = 0;
	mutex_unlock(&mixer->lock);
	return IRQ_HANDLED;
}

static irqreturn_t mixer_done(int irq, void *data)
{
	return IRQ_HANDLED;
}

void mixer_start(struct mixer *mixer)
{
	request_threaded_irq(mixer->fault.number, NULL, mixer_fault, 0, "fault", &mixer->fault);
	request_threaded_irq(mixer->done.number, NULL, mixer_done, 0, "done", &mixer->done);
}

void mixer_stop(struct mixer *mixer)
{
	mutex_lock(&mixer->lock);
	free_irq(mixer->done.number, &mixer->done);
	free_irq(mixer->fault.number, &mixer->fault); /* expect: wait-under-lock */
	mutex_unlock(&mixer->lock);
}
