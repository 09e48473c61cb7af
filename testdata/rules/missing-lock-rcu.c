/* A pointer that RCU protects is read outside a reader, and without the lock that its updaters hold. */
#include "kernel.h"

#define rtnl_dereference(pointer) (pointer)
#define rcu_dereference_check(pointer, condition) (pointer)
#define rcu_dereference_protected(pointer, condition) (pointer)
#define rcu_dereference_sched(pointer) (pointer)
#define srcu_dereference(pointer, domain) (pointer)
int lockdep_is_held(const void *lock);

struct recipe { struct list_head link; int minutes; };
struct oven {
	struct mutex lock, door;
	spinlock_t dial;
	struct srcu_struct readers;
	struct recipe __rcu *recipe;
	struct timer_list timer;
	struct list_head book;
	struct work_struct work[11];
	int closed;
};

static struct oven oven;
void ring(int minutes);

static struct recipe *recipe_of(struct oven *o)
{
	return rcu_dereference(o->recipe);
}

static void bare(struct work_struct *work)
{
	ring(recipe_of(&oven)->minutes); /* expect: missing-lock */
}

static void in_sections(struct work_struct *work)
{
	rcu_read_lock();
	ring(recipe_of(&oven)->minutes);
	rcu_read_unlock();
	spin_lock(&oven.dial);
	ring(rcu_dereference_sched(oven.recipe)->minutes);
	spin_unlock(&oven.dial);
}

/* Lockdep looks for the read section itself. */
static void under_a_spinlock(struct work_struct *work)
{
	spin_lock(&oven.dial);
	ring(rcu_dereference(oven.recipe)->minutes); /* expect: missing-lock */
	spin_unlock(&oven.dial);
}

static void walk_bare(struct work_struct *work)
{
	struct recipe *r;

	list_for_each_entry_rcu(r, &oven.book, link) /* expect: missing-lock */
		ring(r->minutes);
}

static void walk_as_an_updater(struct work_struct *work)
{
	struct recipe *r;

	guard(mutex)(&oven.door);
	list_for_each_entry_rcu(r, &oven.book, link)
		ring(r->minutes);
}

static void shut_the_door(struct oven *o)
{
	mutex_lock(&o->door);
	mutex_unlock(&o->door);
}

void oven_after_a_sleeping_call(struct oven *o)
{
	shut_the_door(o);
	ring(rcu_dereference(o->recipe)->minutes); /* expect: missing-lock */
}

static void in_a_timer(struct timer_list *timer)
{
	ring(rcu_dereference(oven.recipe)->minutes);
}

void oven_for_unread_callers(struct oven *o)
{
	ring(rcu_dereference(o->recipe)->minutes);
}

void oven_too_late(struct oven *o)
{
	rcu_read_lock();
	ring(rcu_dereference(o->recipe)->minutes);
	rcu_read_unlock();
	ring(rcu_dereference(o->recipe)->minutes); /* expect: missing-lock */
}

void oven_after_sleeping(struct oven *o)
{
	mutex_lock(&o->door);
	mutex_unlock(&o->door);
	ring(rcu_dereference(o->recipe)->minutes); /* expect: missing-lock */
}

static void under_another_lock(struct work_struct *work)
{
	mutex_lock(&oven.door);
	ring(rcu_dereference_protected(oven.recipe, lockdep_is_held(&oven.lock))->minutes); /* expect: missing-lock */
	mutex_unlock(&oven.door);
}

static void under_one_of_two(struct work_struct *work)
{
	mutex_lock(&oven.lock);
	ring(rcu_dereference_protected(oven.recipe, lockdep_is_held(&oven.door) || lockdep_is_held(&oven.lock))->minutes);
	ring(rcu_dereference_check(oven.recipe, lockdep_is_held(&oven.lock))->minutes);
	mutex_unlock(&oven.lock);
}

static void under_neither(struct work_struct *work)
{
	ring(rcu_dereference_check(oven.recipe, lockdep_is_held(&oven.door) || lockdep_is_held(&oven.lock))->minutes); /* expect: missing-lock */
}

static void for_another_reason(struct work_struct *work)
{
	ring(rcu_dereference_protected(oven.recipe, 1)->minutes);
	ring(rcu_dereference_check(oven.recipe, lockdep_is_held(&oven.lock) || oven.closed)->minutes);
}

static void after_the_rtnl(struct work_struct *work)
{
	rtnl_lock();
	ring(rtnl_dereference(oven.recipe)->minutes);
	rtnl_unlock();
	ring(rtnl_dereference(oven.recipe)->minutes); /* expect: missing-lock */
}

static void after_the_domain(struct work_struct *work)
{
	int index = srcu_read_lock(&oven.readers);

	ring(srcu_dereference(oven.recipe, &oven.readers)->minutes);
	srcu_read_unlock(&oven.readers, index);
	ring(srcu_dereference(oven.recipe, &oven.readers)->minutes); /* expect: missing-lock */
}

void oven_start(void)
{
	mutex_init(&oven.lock);
	mutex_init(&oven.door);
	spin_lock_init(&oven.dial);
	timer_setup(&oven.timer, in_a_timer, 0);
	INIT_WORK(&oven.work[0], bare);
	INIT_WORK(&oven.work[1], in_sections);
	INIT_WORK(&oven.work[2], under_another_lock);
	INIT_WORK(&oven.work[3], under_one_of_two);
	INIT_WORK(&oven.work[4], under_neither);
	INIT_WORK(&oven.work[5], for_another_reason);
	INIT_WORK(&oven.work[6], after_the_rtnl);
	INIT_WORK(&oven.work[7], after_the_domain);
	INIT_WORK(&oven.work[8], under_a_spinlock);
	INIT_WORK(&oven.work[9], walk_bare);
	INIT_WORK(&oven.work[10], walk_as_an_updater);
}
