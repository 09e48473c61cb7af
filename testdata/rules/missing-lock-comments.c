/* A comment says that the caller must hold a lock, or which lock protects a member. */
#include "kernel.h"

/**
 * struct loom - a loom
 * @rows: the rows so far. Protected by @yarn_lock.
 */
struct loom {
	spinlock_t yarn_lock; /* protects knots */
	struct mutex pedal;
	struct work_struct work, count_work, tie_work, cut_work;
	int rows, knots, shuttle, is_cut;
};

/* Moves the shuttle on. The caller must hold
 * l->yarn_lock. */
static void advance(struct loom *l)
{
	l->shuttle = 1;
}

// Called with yarn_lock held.
static void advance_twice(struct loom *l)
{
	advance(l);
	l->shuttle = 2;
}

/* Must be called with yarn_lock held, unless the loom has stopped. */
static void rewind_yarn(struct loom *l)
{
	l->shuttle = 1;
}

/* The caller must not hold yarn_lock. */
static void oil(struct loom *l)
{
	l->shuttle = 1;
}

/* Called under yarn_lock. No caller does so any more. */
static void dust(struct loom *l)
{
	l->shuttle = 0;
}

void loom_weave(struct loom *l)
{
	spin_lock(&l->yarn_lock);
	advance(l);
	advance_twice(l);
	rewind_yarn(l);
	l->rows++;
	l->knots++;
	spin_unlock(&l->yarn_lock);
}

void loom_tread(struct loom *l)
{
	mutex_lock(&l->pedal);
	advance(l); /* expect: missing-lock */
	mutex_unlock(&l->pedal);
}

static void service(struct work_struct *work)
{
	struct loom *l = container_of(work, struct loom, work);

	oil(l);
	dust(l);
	rewind_yarn(l);
	advance_twice(l); /* expect: missing-lock */
}

static void count(struct work_struct *work)
{
	container_of(work, struct loom, count_work)->rows++; /* expect: missing-lock */
}

static void tie(struct work_struct *work)
{
	container_of(work, struct loom, tie_work)->knots++; /* expect: missing-lock */
}

void loom_start(struct loom *l)
{
	INIT_WORK(&l->work, service);
	INIT_WORK(&l->count_work, count);
	INIT_WORK(&l->tie_work, tie);
}

/**
 * cut() - End a thread.
 * @l: The loom.
 * @locked: Set to say that the caller holds yarn_lock.
 */
static void cut(struct loom *l, int locked)
{
	l->is_cut = locked;
}

static void cut_later(struct work_struct *work)
{
	cut(container_of(work, struct loom, cut_work), 0);
}

void loom_stop(struct loom *l)
{
	INIT_WORK(&l->cut_work, cut_later);
	spin_lock(&l->yarn_lock);
	cut(l, 1);
	spin_unlock(&l->yarn_lock);
}

/* Called with the lock held. */
static void tighten(struct loom *l)
{
	l->shuttle++;
}

/* Called with the lock held. Its callers do not agree on which. */
static void comb(struct loom *l)
{
	l->shuttle++;
}

static void finish_later(struct work_struct *work)
{
	struct loom *l = container_of(work, struct loom, cut_work);

	tighten(l); /* expect: missing-lock */
	comb(l);
}

void loom_finish(struct loom *l)
{
	INIT_WORK(&l->cut_work, finish_later);
	mutex_lock(&l->pedal);
	tighten(l);
	spin_lock(&l->yarn_lock);
	comb(l);
	spin_unlock(&l->yarn_lock);
	mutex_unlock(&l->pedal);
}

/* Called with yarn_lock held for shared looms. */
static void slacken(struct loom *l)
{
	l->is_cut = 0;
}

static void slacken_later(struct work_struct *work)
{
	slacken(container_of(work, struct loom, cut_work));
}

void loom_rest(struct loom *l)
{
	INIT_WORK(&l->cut_work, slacken_later);
	spin_lock(&l->yarn_lock);
	slacken(l);
	spin_unlock(&l->yarn_lock);
}
