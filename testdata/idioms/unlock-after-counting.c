/* A test that was not followed sends each path its right way. A flag that was followed excuses nothing. */
#include "kernel.h"

struct ferry { spinlock_t lock; struct mutex gate; int boarding; int crossings; int fare; };
int ferry_ready(struct ferry *f);
int ferry_check(struct ferry *f);

/* Only the break leaves the loop with tries to spare, and only it keeps the lock. */
int ferry_cross(struct ferry *f, int most)
{
	int tries = 0;

	do {
		spin_lock(&f->lock);
		if (ferry_ready(f))
			break;
		spin_unlock(&f->lock);
	} while (++tries < most);
	if (tries >= most)
		return -EBUSY;	/* expect-note: lock-leak */
	f->crossings++;
	spin_unlock(&f->lock);
	return 0;
}

int ferry_charge(struct ferry *f)
{
	int locked = 0;

	if (f->boarding) {
		mutex_lock(&f->gate);
		locked = 1;
	}
	if (ferry_check(f))
		return -EIO;	/* expect: lock-leak */
	f->fare++;
	if (locked)
		mutex_unlock(&f->gate);
	return 0;
}

/* The next turn comes with the lock too, but that is the fault and no reason for the test. */
void ferry_drain(struct ferry *f)
{
	for (;;) {
		spin_lock(&f->lock);	/* expect: double-lock */
		if (!f->boarding) {
			spin_unlock(&f->lock);
			break;
		}
		f->boarding--;
	}
}

void ferry_refuel(struct ferry *f, int *let_go);

/* The callee says whether it let go of the lock. */
void ferry_wait(struct ferry *f)
{
	int let_go = 0;

	mutex_lock(&f->gate);
	ferry_refuel(f, &let_go);
	if (let_go)
		mutex_lock(&f->gate);	/* expect-note: double-lock */
	mutex_unlock(&f->gate);
}
