/* The queue that a work item is put on decides whether it may sleep. */
#include "kernel.h"

struct workqueue_struct;
extern struct workqueue_struct *system_wq, *system_bh_wq;
int queue_work(struct workqueue_struct *queue, struct work_struct *work);

struct bell { struct work_struct strike; struct work_struct polish; };

static void strike(struct work_struct *work)
{
	msleep(1);	/* expect: sleep-in-atomic */
}

static void polish(struct work_struct *work)
{
	msleep(1);
}

void hang(struct bell *b)
{
	INIT_WORK(&b->strike, strike);
	INIT_WORK(&b->polish, polish);
	queue_work(system_bh_wq, &b->strike);
	queue_work(system_wq, &b->polish);
}

/* One item, set up anew for each use. */
struct chime { struct work_struct next; };

static void ring(struct work_struct *work)
{
	msleep(2);	/* expect: sleep-in-atomic */
}

static void fade(struct work_struct *work)
{
	msleep(2);
}

void ring_soon(struct chime *c)
{
	INIT_WORK(&c->next, ring);
	queue_work(system_bh_wq, &c->next);
}

void fade_later(struct chime *c)
{
	INIT_WORK(&c->next, fade);
	queue_work(system_wq, &c->next);
}
