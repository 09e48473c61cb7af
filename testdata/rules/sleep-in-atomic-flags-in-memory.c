/* The flags that decide whether a callee sleeps reach it through memory. */
#include "kernel.h"

enum { URGENT = 1 << 0, PATIENT = 1 << 1 };

struct order {
	int flags;
};

struct letter {
	struct order order;
	int stamp;
};

static void dispatch(struct order *order)
{
	if (order->flags & URGENT)
		return;
	msleep(1);
}

void dispatch_later(struct order *order)
{
	dispatch(order);
}

static void post(int flags)
{
	struct letter letter = { .order = { .flags = flags }, .stamp = 1 };

	dispatch(&letter.order);
}

void post_urgently(spinlock_t *lock)
{
	spin_lock(lock);
	post(URGENT);
	spin_unlock(lock);
}

void post_patiently(spinlock_t *lock)
{
	spin_lock(lock);
	post(PATIENT); /* expect: sleep-in-atomic */
	spin_unlock(lock);
}

/* A test that only sets a variable decides all the same whether the wait is reached. */
struct desk {
	int flags;
};

struct completion {
	int done;
};

void wait_for_completion(struct completion *done);
void desk_notify(struct desk *desk, struct completion *done);

static void desk_leave(struct completion *done)
{
	if (done)
		wait_for_completion(done);
}

void desk_begin(struct desk *desk, int flags)
{
	desk->flags = flags;
	desk_notify(desk, NULL);
}

void desk_end(struct desk *desk)
{
	struct completion answer, *done = NULL;

	if (desk->flags & PATIENT)
		done = &answer;
	desk_notify(desk, done);
	desk_leave(done);
}

void desk_hurry(struct desk *desk, spinlock_t *lock)
{
	spin_lock(lock);
	desk_begin(desk, URGENT);
	desk_end(desk);
	spin_unlock(lock);
}

void desk_close(struct desk *desk)
{
	desk_end(desk);
}

void desk_clear(struct desk *desk, spinlock_t *lock)
{
	spin_lock(lock);
	desk_end(desk); /* expect: sleep-in-atomic */
	spin_unlock(lock);
}
