/* A change under a lock rests on a check that was made before the lock was taken. */
#include "kernel.h"

struct ticket { struct list_head link; int number, taken; };
struct booth {
	spinlock_t lock;
	struct mutex door;
	struct list_head tickets, spares;
	struct ticket *first;
	struct work_struct sweep;
	int busy, known, swept, served, turn;
};
int warm_up(void);

int enter(struct booth *b)
{
	spin_lock(&b->lock);
	if (b->busy) { /* expect: missing-lock */
		spin_unlock(&b->lock);
		return -EBUSY;
	}
	spin_unlock(&b->lock);
	warm_up();
	spin_lock(&b->lock);
	b->busy = 1;
	spin_unlock(&b->lock);
	return 0;
}

int enter_and_look_again(struct booth *b)
{
	spin_lock(&b->lock);
	if (b->busy) {
		spin_unlock(&b->lock);
		return -EBUSY;
	}
	spin_unlock(&b->lock);
	warm_up();
	guard(spinlock)(&b->lock);
	if (b->busy)
		return -EBUSY;
	b->busy = 1;
	return 0;
}

int enter_one_by_one(struct booth *b)
{
	guard(mutex)(&b->door);
	spin_lock(&b->lock);
	if (b->busy) { /* expect-note: missing-lock */
		spin_unlock(&b->lock);
		return -EBUSY;
	}
	spin_unlock(&b->lock);
	warm_up();
	spin_lock(&b->lock);
	b->busy = 1;
	spin_unlock(&b->lock);
	return 0;
}

/* To learn the same thing twice does no harm. */
int learn(struct booth *b)
{
	spin_lock(&b->lock);
	if (b->known) {
		spin_unlock(&b->lock);
		return 0;
	}
	spin_unlock(&b->lock);
	warm_up();
	spin_lock(&b->lock);
	b->known = 1;
	spin_unlock(&b->lock);
	return 0;
}

void print_the_first(struct booth *b)
{
	struct ticket *t;

	spin_lock(&b->lock);
	if (b->first) { /* expect: missing-lock */
		spin_unlock(&b->lock);
		return;
	}
	spin_unlock(&b->lock);
	t = kzalloc(sizeof(*t), GFP_KERNEL);
	spin_lock(&b->lock);
	b->first = t;
	spin_unlock(&b->lock);
}

void issue(struct booth *b, int number)
{
	struct ticket *t;

	spin_lock(&b->lock);
	list_for_each_entry(t, &b->tickets, link) { /* expect: missing-lock */
		if (t->number == number) {
			spin_unlock(&b->lock);
			return;
		}
	}
	spin_unlock(&b->lock);
	t = kzalloc(sizeof(*t), GFP_KERNEL);
	t->number = number;
	spin_lock(&b->lock);
	list_add_tail(&t->link, &b->tickets);
	spin_unlock(&b->lock);
}

/* A pool may grow by two. */
struct ticket *take_a_spare(struct booth *b)
{
	struct ticket *t;

	spin_lock(&b->lock);
	list_for_each_entry(t, &b->spares, link) {
		if (!t->taken) {
			t->taken = 1;
			spin_unlock(&b->lock);
			return t;
		}
	}
	spin_unlock(&b->lock);
	t = kzalloc(sizeof(*t), GFP_KERNEL);
	t->taken = 1;
	spin_lock(&b->lock);
	list_add_tail(&t->link, &b->spares);
	spin_unlock(&b->lock);
	return t;
}

void serve_up_to(struct booth *b, int last)
{
	int turn = b->turn; /* expect: missing-lock */

	spin_lock(&b->lock);
	if (turn != last)
		b->turn = last;
	spin_unlock(&b->lock);
}

void serve_in_order(struct booth *b, int last)
{
	if (b->turn == last)
		return;
	spin_lock(&b->lock);
	if (b->turn != last)
		b->turn = last;
	spin_unlock(&b->lock);
}

void count(struct booth *b)
{
	int served = b->served; /* expect: missing-lock */

	spin_lock(&b->lock);
	b->served = served + 1;
	spin_unlock(&b->lock);
}

/* A work item does not run beside itself. */
static void sweep(struct work_struct *work)
{
	struct booth *b = container_of(work, struct booth, sweep);
	int swept = b->swept; /* expect-note: missing-lock */

	spin_lock(&b->lock);
	b->swept = swept + 1;
	spin_unlock(&b->lock);
}

void booth_init(struct booth *b)
{
	spin_lock_init(&b->lock);
	mutex_init(&b->door);
	INIT_WORK(&b->sweep, sweep);
}
