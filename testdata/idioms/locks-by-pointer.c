/* One lock under two names. */
#include "kernel.h"

#define wait_event(queue, condition) do { } while (!(condition))
int down_read_trylock(struct rw_semaphore *sem);

struct barn { spinlock_t lock; struct mutex door; struct mutex *latch; struct rw_semaphore loft; int queue; int bales; };
struct visit { spinlock_t *held; };

static spinlock_t *barn_lock(struct barn *b)
{
	spin_lock(&b->lock);
	return &b->lock;
}

void barn_visit(struct barn *b, struct visit *v)
{
	v->held = barn_lock(b);
	b->bales++;
	spin_unlock(v->held);
}

static spinlock_t *lock_of(struct barn *b)
{
	return &b->lock;
}

/* The two pointers are one, so the second lock is never taken. */
void barn_restack(struct barn *b)
{
	spinlock_t *from = barn_lock(b), *to = lock_of(b);

	if (to != from)
		spin_lock_nested(to, 1);
	b->bales++;
	if (to != from)
		spin_unlock(to);
	spin_unlock(from);
}

/* The wait ends only when the try has worked. */
static void loft_enter(struct barn *b)
{
	wait_event(b->queue, down_read_trylock(&b->loft));
}

int barn_count(struct barn *b)
{
	loft_enter(b);
	if (!b->bales)
		return -EIO;	/* expect: lock-leak */
	up_read(&b->loft);
	return 0;
}

void barn_look(struct barn *b)
{
	loft_enter(b);
	up_read(&b->loft);
}
