/* Cycles among classes that lockdep does not see as one. */
/* expect nothing */
#include "kernel.h"

void lockdep_set_class(void *lock, void *key);

struct bell { spinlock_t lock; int rung; };
struct tower { spinlock_t lock; struct bell bells[8]; char keys[8]; };

void tower_init(struct tower *t, int i)
{
	lockdep_set_class(&t->bells[i].lock, &t->keys[i]);
}

void toll(struct tower *t)
{
	spin_lock(&t->bells[0].lock);
	spin_lock(&t->lock);
	spin_unlock(&t->lock);
	spin_unlock(&t->bells[0].lock);
}

void chime(struct tower *t)
{
	spin_lock(&t->lock);
	spin_lock(&t->bells[1].lock);
	spin_unlock(&t->bells[1].lock);
	spin_unlock(&t->lock);
}
