/* A comment's demand for a lock does not hold while that lock is being set up. */
#include "kernel.h"

int is_first_use(void);

static struct { struct mutex lock; int slots; } rack;

/* Must be called with lock held. */
static void rack_reset(void)
{
	rack.slots = 4;
}

void rack_clear(void)
{
	mutex_lock(&rack.lock);
	rack_reset();
	mutex_unlock(&rack.lock);
}

static void latch_init(struct mutex *m) { mutex_init(m); }

static void rack_prepare(void)
{
	if (is_first_use()) {
		latch_init(&rack.lock);
		rack_reset();
	}
}

static void rack_take(struct work_struct *w)
{
	rack_prepare();
	mutex_lock(&rack.lock);
	rack.slots--;
	mutex_unlock(&rack.lock);
}

void rack_watch(struct work_struct *w)
{
	INIT_WORK(w, rack_take);
}

void rack_give(void)
{
	rack_reset();	/* expect: missing-lock */
	mutex_lock(&rack.lock);
	rack.slots++;
	mutex_unlock(&rack.lock);
}

struct shed { spinlock_t lock; int tools; };

/* The caller must hold s->lock. */
static void hang_up(struct shed *s)
{
	s->tools++;
}

void shed_use(struct shed *s)
{
	spin_lock(&s->lock);
	hang_up(s);
	spin_unlock(&s->lock);
}

/* Nothing shows that other tasks still run. */
void shed_close(struct shed *s)
{
	msleep(1);
	hang_up(s);
}
