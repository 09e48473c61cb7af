/* A list is walked without the lock under which its elements are added and taken out. */
#include "kernel.h"

int single_open(void *file, int (*show)(struct seq_file *out, void *item), void *data);

struct guest { struct list_head link, turn; int room; };
struct inn {
	spinlock_t lock;
	struct list_head guests, waiting;
	struct work_struct round, call;
};
void knock(int room);

void check_in(struct inn *inn, struct guest *g)
{
	spin_lock(&inn->lock);
	list_add_tail(&g->link, &inn->guests);
	list_add_tail(&g->turn, &inn->waiting);
	spin_unlock(&inn->lock);
}

void check_out(struct inn *inn, struct guest *g)
{
	spin_lock(&inn->lock);
	list_del(&g->link);
	list_del(&g->turn);
	spin_unlock(&inn->lock);
	kfree(g);
}

static int show_guests(struct seq_file *out, void *item)
{
	struct inn *inn = out->private;
	struct guest *g;

	list_for_each_entry(g, &inn->guests, link) /* expect: missing-lock */
		knock(g->room);
	return 0;
}

int open_guests(void *file, struct inn *inn)
{
	return single_open(file, show_guests, inn);
}

static void do_the_round(struct work_struct *work)
{
	struct inn *inn = container_of(work, struct inn, round);
	struct guest *g;

	spin_lock(&inn->lock);
	list_for_each_entry(g, &inn->guests, link)
		knock(g->room);
	spin_unlock(&inn->lock);
}

/* Its callers were not read, and may hold the lock. */
void knock_everywhere(struct inn *inn)
{
	struct guest *g;

	list_for_each_entry(g, &inn->guests, link)
		knock(g->room);
}

/* A queue's consumer may look at the head. */
static void call_the_next(struct work_struct *work)
{
	struct inn *inn = container_of(work, struct inn, call);

	knock(list_first_entry(&inn->waiting, struct guest, turn)->room);
}

void inn_init(struct inn *inn)
{
	spin_lock_init(&inn->lock);
	INIT_WORK(&inn->round, do_the_round);
	INIT_WORK(&inn->call, call_the_next);
}
