/* A remover is no rival if the same work item runs it, or if it waits for that work first. */
#include "kernel.h"

struct parcel { struct list_head node; int id; int weight; };
struct letter { struct list_head node; int id; int weight; };
struct depot {
	spinlock_t lock;
	struct list_head parcels, letters;
	struct work_struct sorting, stamping;
	int load, wanted;
};

static void parcel_weigh(struct depot *d)
{
	struct parcel *p;

	spin_lock(&d->lock);
	p = list_first_entry(&d->parcels, struct parcel, node);
	spin_unlock(&d->lock);
	d->load += p->weight;	/* expect-note: use-after-unlock */
}

static void parcel_ship(struct depot *d, struct parcel *p)
{
	spin_lock(&d->lock);
	list_del(&p->node);
	spin_unlock(&d->lock);
	kfree(p);
}

struct parcel *parcel_due(struct depot *d);

static void sort(struct work_struct *work)
{
	struct depot *d = container_of(work, struct depot, sorting);

	parcel_weigh(d);
	parcel_ship(d, parcel_due(d));
}

static void stamp(struct work_struct *work)
{
	struct depot *d = container_of(work, struct depot, stamping);
	struct letter *l;

	spin_lock(&d->lock);
	l = list_first_entry(&d->letters, struct letter, node);
	spin_unlock(&d->lock);
	d->load += l->weight;	/* expect: use-after-unlock */
}

void letter_recall(struct depot *d, struct letter *l)
{
	spin_lock(&d->lock);
	list_del(&l->node);
	spin_unlock(&d->lock);
	kfree(l);
}

void depot_init(struct depot *d)
{
	INIT_WORK(&d->sorting, sort);
	INIT_WORK(&d->stamping, stamp);
}
