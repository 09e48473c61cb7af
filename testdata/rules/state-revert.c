/* cmpxchg as the exchange: a warning in deferred work, a note elsewhere, and nothing if rivals are locked out. */
#include "kernel.h"

enum phase { IDLE, READY, RUNNING };

struct job { int phase; struct work_struct work; };
struct task { int phase; };
struct chore { int phase; struct mutex lock; struct work_struct work; };

int load(void *object);

static void job_prepare(struct work_struct *work)
{
	struct job *j = container_of(work, struct job, work);

	if (cmpxchg(&j->phase, IDLE, READY) != IDLE)
		return;
	if (load(j))
		cmpxchg(&j->phase, READY, IDLE);	/* expect: state-revert */
}

bool job_run(struct job *j)
{
	return cmpxchg(&j->phase, READY, RUNNING) == READY;
}

void task_prepare(struct task *t)
{
	if (cmpxchg(&t->phase, IDLE, READY) != IDLE)
		return;
	if (load(t))
		cmpxchg(&t->phase, READY, IDLE);	/* expect-note: state-revert */
}

static void chore_prepare(struct work_struct *work)
{
	struct chore *c = container_of(work, struct chore, work);

	guard(mutex)(&c->lock);
	if (cmpxchg(&c->phase, IDLE, READY) != IDLE)
		return;
	if (load(c))
		cmpxchg(&c->phase, READY, IDLE);
}

bool chore_run(struct chore *c)
{
	guard(mutex)(&c->lock);
	return cmpxchg(&c->phase, READY, RUNNING) == READY;
}

void set_up(struct job *j, struct chore *c)
{
	INIT_WORK(&j->work, job_prepare);
	INIT_WORK(&c->work, chore_prepare);
}

struct errand { int phase; struct work_struct work; };
void errand_abort(struct errand *e);

/* Nothing else has changed, and the loser of the race knows it. */
static void errand_prepare(struct work_struct *work)
{
	struct errand *e = container_of(work, struct errand, work);

	if (cmpxchg(&e->phase, IDLE, READY) != IDLE)
		return;
	if (load(e) && cmpxchg(&e->phase, READY, IDLE) != READY)	/* expect-note: state-revert */
		errand_abort(e);
}

bool errand_run(struct errand *e)
{
	return cmpxchg(&e->phase, READY, RUNNING) == READY;
}

void errand_init(struct errand *e)
{
	INIT_WORK(&e->work, errand_prepare);
}
