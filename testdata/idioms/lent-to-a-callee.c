/* A callee lets go of the lock that its callers have, and tells them so. */
#include "kernel.h"

struct tray { struct mutex lock; struct mutex lid; int items; };

/* The caller keeps the lock when it succeeds, which is its own contract. */
static int tray_weigh(struct tray *tray)
{
	if (tray->items > 9) {
		mutex_unlock(&tray->lock);
		return -EBUSY;
	}
	return 0;
}

static int tray_open(struct tray *tray)
{
	mutex_lock(&tray->lock);
	tray->items++;
	return tray_weigh(tray);
}

int tray_fill(struct tray *tray)
{
	int error = tray_open(tray);

	if (error)
		return error;
	tray->items++;
	mutex_unlock(&tray->lock);
	return 0;
}

/* The number that it returns is never zero, which nothing here shows. */
static DEFINE_MUTEX(queue_lock);
int ticket_of(struct tray *tray);

static int queue_serve(struct tray *tray)
{
	if (!ticket_of(tray + 1))
		return 0;
	mutex_unlock(&queue_lock); /* expect-note: unbalanced-unlock */
	return ticket_of(tray);
}

static int queue_serve_all(struct tray *trays, int count)
{
	for (int i = 0; i < count; i++) {
		int ticket = queue_serve(&trays[i]);

		if (ticket)
			return ticket;
	}
	return 0;
}

static int queue_consider(struct tray *trays, int count)
{
	int ticket = queue_serve_all(trays, count);

	if (ticket)
		return ticket;
	trays->items = 0;
	return ticket_of(trays) ? queue_serve_all(trays + count, count) : 0;
}

static int queue_look_twice(struct tray *trays, int count)
{
	int ticket = queue_consider(trays, count);

	trays->items++;
	return ticket ? ticket : queue_consider(trays, count);
}

int queue_next(struct tray *trays, int count)
{
	int ticket;

	mutex_lock(&queue_lock);
	ticket = queue_look_twice(trays, count);
	if (ticket)
		return ticket; /* expect-note: lock-leak */
	mutex_unlock(&queue_lock);
	return 0;
}

/* This caller does not expect its lock to go. */
static void lid_lift(struct tray *tray)
{
	if (tray->items)
		mutex_unlock(&tray->lid); /* expect: unbalanced-unlock */
}

void lid_peek(struct tray *tray)
{
	mutex_lock(&tray->lid);
	lid_lift(tray);
	mutex_unlock(&tray->lid);
}
