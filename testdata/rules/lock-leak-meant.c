/* Paths that end with a lock held. Some are meant, or may be; of the others nothing shows that they cannot run. */
#include "kernel.h"

enum { IDLE, RISING, FALLING };
struct tide { struct mutex lock; int phase; spinlock_t fast; };
bool wants_rtnl(int option);
void __release(const void *lock);
void turn(struct tide *t);

int option(struct tide *t, int which)
{
	bool needed = wants_rtnl(which);

	if (needed)
		rtnl_lock();
	if (which == 7)
		return 0;	/* expect: lock-leak */
	turn(t);
	if (needed)
		rtnl_unlock();
	return 0;
}

void advance(struct tide *t)
{
	mutex_lock(&t->lock);
	if (t->phase == RISING) {
		mutex_unlock(&t->lock);
		return;
	}
	if (t->phase == FALLING) {
		turn(t);
		mutex_unlock(&t->lock);
	}
}	/* expect: lock-leak */

void retreat(struct tide *t)
{
	mutex_lock(&t->lock);
	if (t->phase == RISING) {
		mutex_unlock(&t->lock);
		return;
	}
	if (t->phase == FALLING) {
		mutex_unlock(&t->lock);
		return;
	}
	turn(t);
}	/* expect: lock-leak */

static DEFINE_SPINLOCK(for_ever);

void wedge(struct tide *t)
{
	turn(t);
	spin_lock(&for_ever);
	__release(&for_ever);
}

bool find_gauge(struct tide *t, spinlock_t **held)
{
	spin_lock(*held);
	if (!t->phase) {
		spin_unlock(*held);
		return false;
	}
	turn(t);
	return true;	/* expect-note: lock-leak */
}

struct buoy { struct mutex lock; };

void buoy_relock2(struct buoy *one)
{
	mutex_lock(&one->lock);
}
