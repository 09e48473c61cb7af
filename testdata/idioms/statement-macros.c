/* Macros that head a statement, and jumps that only macros know about. */
#include "kernel.h"

struct mill { struct mutex lock; spinlock_t fast; int sacks; };
bool contended(struct mill *m);
bool settled(struct mill *m);
void grind(struct mill *m);

#define until_settled(m) for (; !settled(m);) if (0) { start_over: continue; } else
#define retry_if_contended(m) do { if (contended(m)) goto start_over; } while (0)

int fill(struct mill *m)
{
	mutex_lock(&m->lock);
	until_settled(m) {
		retry_if_contended(m);
		if (m->sacks)
			return -EBUSY;	/* expect: lock-leak */
	}
	mutex_unlock(&m->lock);
	return 0;
}

/* The body runs once, and `break` leaves only that. */
#define __scoped_reading(m, mode) for (int done = 0; !done; done = 1)
#define scoped_reading(m) __scoped_reading(m, 0)

void count(struct mill *m, int rounds)
{
	while (rounds--) {
		spin_lock(&m->fast);
		scoped_reading(m) {
			if (m->sacks)
				break;
			grind(m);
		}
		spin_unlock(&m->fast);
	}
}

void command(struct mill *m, int what)
{
	int turn;

	switch (what) {
	case 1:
		scoped_guard(spinlock, &m->fast) /* a comment that is long enough to matter */
			for (turn = 0; turn < 3; turn++)
				msleep(1);	/* expect: sleep-in-atomic */
	}
}

#define DEFINE_CLASS(name, type, leave, enter, argument) static inline void class_##name(argument) { enter; leave; }
DEFINE_CLASS(mill, struct mill *, spin_unlock(&_T->fast), ({ spin_lock(&_T->fast); _T; }), struct mill *_T);

void rest(struct mill *m)
{
	guard(mill)(m);
	msleep(1);	/* expect: sleep-in-atomic */
}
