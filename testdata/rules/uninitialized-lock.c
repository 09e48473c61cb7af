/* A lock's life: too early, too late, never, and again while held. */
#include "kernel.h"

struct oven {
	struct mutex lock;
	spinlock_t timer_lock;
	struct work_struct preheat;
	void __iomem *status;
	int heat, ticks;
};

int oven_calibrate(struct oven *o);

static void oven_set(struct oven *o, int heat)
{
	mutex_lock(&o->lock);
	o->heat = heat;
	mutex_unlock(&o->lock);
}

static void oven_init(struct oven *o)
{
	mutex_init(&o->lock);
}

static struct oven *oven_alloc(void)
{
	return kzalloc(sizeof(struct oven), GFP_KERNEL);
}

struct oven *too_early(void)
{
	struct oven *o = oven_alloc();

	if (!o)
		return NULL;
	oven_set(o, 180);	/* expect: uninitialized-lock */
	oven_init(o);
	return o;
}

struct oven *in_time(void)
{
	struct oven *o = oven_alloc();

	if (!o)
		return NULL;
	oven_init(o);
	oven_set(o, 180);
	return o;
}

struct oven *perhaps_by_unread_code(void)
{
	struct oven *o = oven_alloc();

	if (o && !oven_calibrate(o))
		oven_set(o, 180);	/* expect-note: uninitialized-lock */
	return o;
}

struct oven *from_a_model(const struct oven *model)
{
	struct oven *o = kmalloc(sizeof(*o), GFP_KERNEL);

	if (!o)
		return NULL;
	*o = *model;
	oven_set(o, 180);
	return o;
}

int failure_skips_the_init(void)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o)
		return -ENOMEM;
	if (oven_calibrate(o) < 0)
		goto off;
	mutex_init(&o->lock);
	if (oven_calibrate(o) < 0)
		goto off;
	return 0;
off:
	oven_set(o, 0);		/* expect: uninitialized-lock */
	kfree(o);
	return -EIO;
}

void both_under_one_flag(bool shared)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o)
		return;
	if (shared)
		mutex_init(&o->lock);
	if (shared)
		oven_set(o, 0);
	kfree(o);
}

static irqreturn_t oven_tick(int irq, void *data)
{
	struct oven *o = data;

	if (!readl(o->status))
		return IRQ_NONE;
	spin_lock(&o->timer_lock);
	o->ticks++;
	spin_unlock(&o->timer_lock);
	return IRQ_HANDLED;
}

static irqreturn_t oven_event(int irq, void *data)
{
	struct oven *o = data;

	if (readl(o->status) & 4) {
		spin_lock(&o->timer_lock);
		o->ticks = 0;
		spin_unlock(&o->timer_lock);
	}
	return IRQ_HANDLED;
}

#define IRQF_SHARED 0x80

int on_a_line_of_its_own(int irq)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o || request_irq(irq, oven_tick, 0, "oven", o))	/* expect-note: uninitialized-lock */
		return -EIO;
	spin_lock_init(&o->timer_lock);
	return 0;
}

int only_on_one_event(int irq)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o || request_irq(irq, oven_event, IRQF_SHARED, "oven", o))	/* expect-note: uninitialized-lock */
		return -EIO;
	spin_lock_init(&o->timer_lock);
	return 0;
}

static int oven_listen(struct oven *o, int irq)
{
	return request_irq(irq, oven_tick, IRQF_SHARED, "oven", o);
}

int interrupt_too_early(int irq)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o || oven_listen(o, irq))	/* expect: uninitialized-lock */
		return -EIO;
	spin_lock_init(&o->timer_lock);
	return 0;
}

int interrupt_in_time(int irq)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o)
		return -ENOMEM;
	spin_lock_init(&o->timer_lock);
	return oven_listen(o, irq);
}

#define IRQF_NO_AUTOEN 0x80000

int interrupt_still_disabled(int irq)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o || request_irq(irq, oven_tick, IRQF_NO_AUTOEN | 1, "oven", o))
		return -EIO;
	spin_lock_init(&o->timer_lock);
	return 0;
}

static void oven_preheat(struct work_struct *work)
{
	oven_set(container_of(work, struct oven, preheat), 50);
}

void work_too_early(void)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o)
		return;
	INIT_WORK(&o->preheat, oven_preheat);
	schedule_work(&o->preheat);	/* expect: uninitialized-lock */
	mutex_init(&o->lock);
}

void work_in_time(void)
{
	struct oven *o = kzalloc(sizeof(*o), GFP_KERNEL);

	if (!o)
		return;
	INIT_WORK(&o->preheat, oven_preheat);
	mutex_init(&o->lock);
	schedule_work(&o->preheat);
}

void again_while_held(struct oven *o)
{
	mutex_lock(&o->lock);
	oven_init(o);		/* expect: uninitialized-lock */
	mutex_unlock(&o->lock);
}

void another_while_held(struct oven *o, struct oven *spare)
{
	mutex_lock(&o->lock);
	oven_init(spare);
	mutex_unlock(&o->lock);
}

static void oven_fini(struct oven *o)
{
	if (!o)
		return;
	mutex_destroy(&o->lock);
}

void too_late(struct oven *o)
{
	oven_fini(o);
	oven_set(o, 0);		/* expect: uninitialized-lock */
}

void made_anew(struct oven *o)
{
	oven_fini(o);
	oven_init(o);
	oven_set(o, 0);
}

void one_or_the_other(struct oven *o, int count)
{
	for (int i = 0; i < count; i++) {
		if (o[i].ticks) {
			oven_fini(&o[i]);
			continue;
		}
		oven_set(&o[i], 0);
	}
}

static int oven_check(struct oven *o)
{
	if (oven_calibrate(o) < 0) {
		mutex_destroy(&o->lock);
		return -EIO;
	}
	return 0;
}

void destroyed_only_on_failure(struct oven *o)
{
	if (!oven_check(o))
		oven_set(o, 0);	/* expect-note: uninitialized-lock */
}
