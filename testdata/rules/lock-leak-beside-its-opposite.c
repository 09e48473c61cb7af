/* A lost lock and a lost unlock of one class are two bugs, unless the code uses the two functions as halves. */
#include "kernel.h"

int attempt(int step);

/* Its callers call the second only to take back the work of the first. */
struct roll { struct mutex lock; int names; };

static void enrol(struct roll *r)
{
	mutex_lock(&r->lock);
	r->names++;
}	/* expect: lock-leak */

static void strike(struct roll *r)
{
	r->names--;
	mutex_unlock(&r->lock);	/* expect: unbalanced-unlock */
}

int admit_pupil(struct roll *r)
{
	enrol(r);
	if (attempt(1))
		return 0;
	strike(r);
	return -EIO;
}

int admit_tutor(struct roll *r)
{
	enrol(r);
	if (attempt(2))
		return 0;
	strike(r);
	return -EIO;
}

/* Its twin: two callers put the second after the first, and nothing else takes the lock. A third lacks a half. */
struct stage { struct mutex lock; int lights; };

static void raise_curtain(struct stage *s)
{
	mutex_lock(&s->lock);
	s->lights = 1;
}

static void lower_curtain(struct stage *s)
{
	s->lights = 0;
	mutex_unlock(&s->lock);
}

void rehearse(struct stage *s) { raise_curtain(s); attempt(1); lower_curtain(s); }
void perform(struct stage *s) { raise_curtain(s); attempt(2); lower_curtain(s); }
void sweep(struct stage *s) { attempt(3); lower_curtain(s); }	/* expect-note: unbalanced-unlock */

/* To release and then take is in balance only for a function that starts with the lock. */
struct till { spinlock_t lock; int coins, notes; };

static void count_coins(struct till *t)
{
	t->coins = attempt(3);
	spin_unlock(&t->lock);	/* expect: unbalanced-unlock */
}

static void count_notes(struct till *t)
{
	spin_lock(&t->lock);
	t->notes = attempt(4);
}	/* expect: lock-leak */

static void cash_up(struct till *t)
{
	count_coins(t);
	count_notes(t);
}

void close_shop(struct till *t)
{
	cash_up(t);
}

/* Its twin does start with it. */
struct safe { spinlock_t lock; int open; };

static void step_out(struct safe *s)
{
	s->open = 0;
	spin_unlock(&s->lock);
}

static void step_in(struct safe *s)
{
	spin_lock(&s->lock);
	s->open = 1;
}

static void take_a_break(struct safe *s)
{
	step_out(s);
	attempt(5);
	step_in(s);
}

void guard_safe(struct safe *s)
{
	spin_lock(&s->lock);
	take_a_break(s);
	spin_unlock(&s->lock);
}

/* Two entries that fill one member are called alike. */
struct dial { struct mutex lock; int volume; };
struct command { int code; int (*run)(struct dial *d); };

static int louder(struct dial *d)
{
	mutex_lock(&d->lock);
	d->volume++;
	return 0;	/* expect: lock-leak */
}

static int softer(struct dial *d)
{
	d->volume--;
	mutex_unlock(&d->lock);	/* expect: unbalanced-unlock */
	return 0;
}

const struct command commands[] = { { .code = 1, .run = louder }, { .code = 2, .run = softer } };

/* A reader's unlock is no half of a writer's lock. */
struct chart { struct rw_semaphore lock; int depth; };

int survey(struct chart *c)
{
	down_write(&c->lock);
	if (attempt(6)) {
		up_write(&c->lock);
		return -EIO;
	}
	c->depth++;
	return 0;	/* expect: lock-leak */
}

int sound(struct chart *c)
{
	int depth = c->depth;

	up_read(&c->lock);	/* expect: unbalanced-unlock */
	return depth;
}

/* A stray call of a wrapper excuses no leak in code that it has nothing to do with. */
struct oven { struct mutex lock; int heat; };

static void oven_unlock(struct oven *o) { mutex_unlock(&o->lock); }

void cool(struct oven *o)
{
	o->heat = 0;
	oven_unlock(o);	/* expect-note: unbalanced-unlock */
}

static void stoke(struct oven *o)
{
	mutex_lock(&o->lock);
	o->heat++;
}	/* expect: lock-leak */

void bake(struct oven *o)
{
	stoke(o);
	attempt(7);
}

/* It lets go when it fails, as a first half would. But only a caller that has lost its own lock goes on to unlock. */
struct well { struct mutex lock; int buckets, ropes; };

static int draw(struct well *w)
{
	mutex_lock(&w->lock);
	if (attempt(8)) {
		mutex_unlock(&w->lock);
		return -EIO;
	}
	w->buckets++;
	return 0;	/* expect: lock-leak */
}

void peer(struct well *w) { mutex_lock(&w->lock); w->ropes--; mutex_unlock(&w->lock); }
void wash(struct well *w) { if (!draw(w)) attempt(9); }
void cook(struct well *w) { if (!draw(w)) attempt(10); }
void drink(struct well *w) { if (!draw(w)) attempt(11); }

void mend(struct well *w)
{
	if (draw(w))
		return;
	w->ropes++;
	mutex_unlock(&w->lock);	/* expect: unbalanced-unlock */
}

/* One lost unlock would not leave two locks of a class held. */
struct oar { struct mutex lock; int strokes; };

void ship_oars(struct oar *left, struct oar *right)
{
	mutex_lock(&left->lock);
	left->strokes = attempt(13);
	mutex_lock_nested(&right->lock, 1);
}	/* expect-note: lock-leak */

/* Its result says whether it has kept the lock. It feigns the rest for a checker that cannot follow that. */
#define __acquire(x) (void)0

struct turnstile { spinlock_t lock; int busy; };

bool queue_up(struct turnstile *t) __acquires(&t->lock)
{
	spin_lock(&t->lock);
	if (!t->busy)
		return false;	/* expect-note: lock-leak */
	t->busy = attempt(14);
	__acquire(&t->lock);
	spin_unlock(&t->lock);
	return true;
}

/* The one that unlocks calls it through a slot, and a function that only passes the call on. */
struct tent;
struct tent_ops { void (*pitch)(struct tent *t); };
struct tent { struct mutex lock; const struct tent_ops *ops; int pegs; };

static void hammer_pegs(struct tent *t)
{
	mutex_lock(&t->lock);
	t->pegs = attempt(15);
}	/* expect-note: lock-leak */

static void pitch_ridge(struct tent *t)
{
	attempt(16);
	hammer_pegs(t);
}

const struct tent_ops ridge = { .pitch = pitch_ridge };

void make_camp(struct tent *t)
{
	t->ops->pitch(t);
	t->pegs++;
	mutex_unlock(&t->lock);	/* expect-note: unbalanced-unlock */
}

/* What it calls under the lock is work, though that may release another lock. */
struct kiln { struct mutex lock, door; int pots; };
struct kiln *next_kiln(struct kiln *k);

static void unload(struct kiln *k) __releases(&k->door)
{
	while (attempt(18)) {
		k = next_kiln(k);
		mutex_unlock(&k->door);
	}
}

void fire(struct kiln *k)
{
	unload(k);
	mutex_unlock(&k->lock);	/* expect: unbalanced-unlock */
}
