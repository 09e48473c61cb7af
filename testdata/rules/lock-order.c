/* Cycles of two and three classes. Readers of a semaphore form edges too. */
#include "kernel.h"

static DEFINE_MUTEX(north);
static DEFINE_MUTEX(south);
static DEFINE_MUTEX(red);
static DEFINE_MUTEX(green);
static DEFINE_MUTEX(blue);
static DEFINE_MUTEX(index_lock);
static DECLARE_RWSEM(table_sem);

#define NEST(outer, inner) do { mutex_lock(outer); mutex_lock(inner); mutex_unlock(inner); mutex_unlock(outer); } while (0)

static void touch(struct mutex *lock)
{
	mutex_lock(lock);
	mutex_unlock(lock);
}

void southward(void)
{
	NEST(&north, &south);
}

void southward_again(void)
{
	NEST(&north, &south);
}

void northward(void)
{
	mutex_lock(&south);
	touch(&north);	/* expect: lock-order */
	mutex_unlock(&south);
}

void northward_fixed(void)
{
	touch(&north);
	touch(&south);
}

void red_green_blue(void)
{
	NEST(&red, &green);
	NEST(&green, &blue);
}

void blue_red(void)
{
	mutex_lock(&blue);
	touch(&red);	/* expect: lock-order */
	mutex_unlock(&blue);
}

void index_first(void)
{
	mutex_lock(&index_lock);
	down_read(&table_sem);
	up_read(&table_sem);
	mutex_unlock(&index_lock);
}

void table_first(void)
{
	down_read(&table_sem);
	touch(&index_lock);	/* expect: lock-order */
	up_read(&table_sem);
}
