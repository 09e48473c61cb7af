/* An unlocked change is an alarm if harm can come of it, and the code has not brought its rivals to an end. */
#include "kernel.h"

struct cart { int load; };
struct mill {
	spinlock_t lock;
	struct work_struct rewind, turn, unhitch, overhaul, grind;
	int angle;	/* protected by lock */
	int turns;	/* protected by lock */
	int sacks;	/* protected by lock */
	struct cart *cart;	/* protected by lock */
};

void mill_run(struct mill *m, struct cart *cart)
{
	spin_lock(&m->lock);
	m->angle = 90;
	m->turns = 1;
	m->sacks = 1;
	m->cart = cart;
	spin_unlock(&m->lock);
}

static void rewind_it(struct work_struct *work)
{
	container_of(work, struct mill, rewind)->angle = 0;	/* expect-note: missing-lock */
}

static void turn(struct work_struct *work)
{
	container_of(work, struct mill, turn)->turns |= 2;	/* expect: missing-lock */
}

static void unhitch(struct work_struct *work)
{
	container_of(work, struct mill, unhitch)->cart = NULL;	/* expect: missing-lock */
}

static void overhaul(struct work_struct *work)
{
	struct mill *m = container_of(work, struct mill, overhaul);

	cancel_work_sync(&m->grind);
	m->sacks--;	/* expect-note: missing-lock */
}

void mill_init(struct mill *m)
{
	INIT_WORK(&m->rewind, rewind_it);
	INIT_WORK(&m->turn, turn);
	INIT_WORK(&m->unhitch, unhitch);
	INIT_WORK(&m->overhaul, overhaul);
}

struct gate { rwlock_t lock; int is_jammed; };

void gate_mend(struct gate *g)
{
	write_lock(&g->lock);
	g->is_jammed = 0;
	write_unlock(&g->lock);
}

/* Readers that all raise a flag lose nothing. */
void gate_jam(struct gate *g)
{
	read_lock(&g->lock);
	g->is_jammed = 1;	/* expect-note: missing-lock */
	read_unlock(&g->lock);
}
