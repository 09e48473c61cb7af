/* Writes that a failed exchange does not take back. */
#include "kernel.h"

enum phase { IDLE, BUSY };

struct job { int phase; int owner; };

static bool job_move(struct job *j, int from, int to)
{
	return cmpxchg(&j->phase, from, to) == from;
}

int claim(struct job *j, int owner)
{
	j->owner = owner;	/* expect: write-before-gate */
	if (!job_move(j, IDLE, BUSY))
		return -EBUSY;
	return 0;
}

int claim_fixed(struct job *j, int owner)
{
	if (!job_move(j, IDLE, BUSY))
		return -EBUSY;
	j->owner = owner;
	return 0;
}

static void set_owner(struct job *j, int owner)
{
	j->owner = owner;
}

int claim_through_a_helper(struct job *j, int owner)
{
	set_owner(j, owner);	/* expect-note: write-before-gate */
	return job_move(j, IDLE, BUSY) ? 0 : -EBUSY;
}

struct job *claim_a_fresh_one(int owner)
{
	struct job *j = kzalloc(sizeof(*j), GFP_KERNEL);

	if (!j)
		return NULL;
	j->owner = owner;
	job_move(j, IDLE, BUSY);
	return j;
}
