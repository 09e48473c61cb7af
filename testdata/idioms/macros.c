/* Macros that lock, jump, iterate or stand for a function, and GNU C that the grammar lacks. */
/* expect nothing */
#include "kernel.h"

struct knob { struct mutex lock; struct knob *next; struct list_head node; int value; };

#define KNOB_LOCK(k) do { mutex_lock(&(k)->lock); } while (0)
#define knob_unlock_raw mutex_unlock
#define KNOB_DO(verb, k) mutex_##verb(&(k)->lock)
#define OR_JUMP(test, label) do { if (!(test)) goto label; } while (0)
#define UNLOCK_AND_RETURN(k, result) do { mutex_unlock(&(k)->lock); return result; } while (0)
#define knob_try(k) ({ int got_ = mutex_trylock(&(k)->lock); got_; })
#define all_knobs(k, first) for (k = (first); k; k = k->next)

int turn(int cpu);

int jumping(struct knob *k)
{
	KNOB_LOCK(k);
	OR_JUMP(k->value, out);
	if (k->value > 9)
		UNLOCK_AND_RETURN(k, -EINVAL);
out:
	knob_unlock_raw(&k->lock);
	return 0;
}

void pasted(struct knob *k)
{
	KNOB_DO(lock, k);
	mutex_unlock(&k->lock);
}

int statement_expressions(struct knob *k)
{
	if (!knob_try(k))
		return -EBUSY;
	return ({ typeof(k->value) value = k->value; mutex_unlock(&k->lock); value; });
}

void iterators(struct knob *first, struct list_head *head)
{
	struct knob *k;
	int cpu;

	for_each_possible_cpu(cpu)
		turn(cpu);
	all_knobs(k, first) {
		mutex_lock(&k->lock);
		if (k->value)
			goto found;
		mutex_unlock(&k->lock);
	}
	list_for_each_entry(k, head, node)
		if (mutex_trylock(&k->lock))
			goto found;
	return;
found:
	mutex_unlock(&k->lock);
}

int __init asm_jump(struct knob *k)
{
	mutex_lock(&k->lock);
	asm goto("" : : : : fault);
	mutex_unlock(&k->lock);
	return 0;
fault:
	mutex_unlock(&k->lock);
	return -EIO;
}

void only_words(struct knob *k)
{
	/* mutex_lock(&k->lock); */
	if (k->value)
		goto end;
	panic("mutex_lock(&k->lock); }");
end:
}

/* The jump is in the argument of a macro that does nothing by itself. */
#define ONCE(block) do block while (0)
#define LEAVE(status) ONCE({ int left_with = (status); return left_with; })

int leaves_through_a_block(spinlock_t *lock, int busy)
{
	spin_lock(lock);
	if (busy)
		goto out;
	spin_unlock(lock);
	LEAVE(0);
out:
	spin_unlock(lock);
	LEAVE(-EBUSY);
}
