/* Both orders, made safe by a trylock, a gate lock, a subclass, an address order or a drop. */
/* expect nothing */
#include "kernel.h"

struct node { struct mutex lock; };

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);
static DEFINE_MUTEX(gate);
static DEFINE_MUTEX(left);
static DEFINE_MUTEX(right);

void usual_order(void)
{
	guard(mutex)(&first);
	guard(mutex)(&second);
}

void only_tries(void)
{
	guard(mutex)(&second);
	if (mutex_trylock(&first))
		mutex_unlock(&first);
}

static void drops_second(void)
{
	mutex_unlock(&second);
	mutex_lock(&first);
	mutex_unlock(&first);
	mutex_lock(&second);
}

void callee_drops_it(void)
{
	guard(mutex)(&second);
	drops_second();
}

void left_right(void)
{
	guard(mutex)(&gate);
	guard(mutex)(&left);
	guard(mutex)(&right);
}

static void right_left(void)
{
	guard(mutex)(&right);
	guard(mutex)(&left);
}

void gated_by_the_caller(void)
{
	guard(mutex)(&gate);
	right_left();
}

void by_address(struct node *a, struct node *b)
{
	if (a < b) {
		mutex_lock(&a->lock);
		mutex_lock_nested(&b->lock, SINGLE_DEPTH_NESTING);
	} else {
		mutex_lock(&b->lock);
		mutex_lock_nested(&a->lock, SINGLE_DEPTH_NESTING);
	}
	mutex_unlock(&a->lock);
	mutex_unlock(&b->lock);
}
