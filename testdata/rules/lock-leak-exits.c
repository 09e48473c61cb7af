/* The ways out of a critical section that skip its unlock. */
#include "kernel.h"

struct oven { struct mutex lock; int heat; int door; };

int early_return(struct oven *o)
{
	mutex_lock(&o->lock);
	if (o->door)
		return -EBUSY;	/* expect: lock-leak */
	o->heat++;
	mutex_unlock(&o->lock);
	return 0;
}

int wrong_label(struct oven *o)
{
	int err = -EBUSY;

	mutex_lock(&o->lock);
	if (o->door)
		goto out;
	err = 0;
	mutex_unlock(&o->lock);
out:
	return err;	/* expect: lock-leak */
}

int right_label(struct oven *o)
{
	int err = -EBUSY;

	mutex_lock(&o->lock);
	if (o->door)
		goto out;
	err = 0;
out:
	mutex_unlock(&o->lock);
	return err;
}

void break_out(struct oven *o, int turns)
{
	while (turns--) {
		mutex_lock(&o->lock);
		if (o->door)
			break;
		mutex_unlock(&o->lock);
	}
}	/* expect: lock-leak */

void break_out_fixed(struct oven *o, int turns)
{
	while (turns--) {
		mutex_lock(&o->lock);
		if (o->door) {
			mutex_unlock(&o->lock);
			break;
		}
		mutex_unlock(&o->lock);
	}
}

int default_case(struct oven *o, int command)
{
	mutex_lock(&o->lock);
	switch (command) {
	case 1:
		o->heat++;
		break;
	default:
		return -EINVAL;	/* expect: lock-leak */
	}
	mutex_unlock(&o->lock);
	return 0;
}

int default_case_fixed(struct oven *o, int command)
{
	int err = 0;

	mutex_lock(&o->lock);
	switch (command) {
	case 1:
		o->heat++;
		break;
	default:
		err = -EINVAL;
	}
	mutex_unlock(&o->lock);
	return err;
}

int after_a_trylock(struct oven *o)
{
	if (!mutex_trylock(&o->lock) || o->door)
		return -EBUSY;	/* expect: lock-leak */
	mutex_unlock(&o->lock);
	return 0;
}

int after_a_trylock_fixed(struct oven *o, int door)
{
	if (door || !mutex_trylock(&o->lock))
		return -EBUSY;
	mutex_unlock(&o->lock);
	return 0;
}

int on_every_path(struct oven *o)
{
	mutex_lock(&o->lock);
	o->heat = 0;
	return o->door;	/* expect: lock-leak */
}
