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
