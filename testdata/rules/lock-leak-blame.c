/* A leak is reported once, in the function that is to blame. */
#include "kernel.h"

struct oven { struct mutex lock; int heat; };
struct hob { struct mutex lock; int heat; };

static int warm(struct oven *o)
{
	mutex_lock(&o->lock);
	if (o->heat > 250)
		return -EIO;	/* expect: lock-leak */
	o->heat++;
	mutex_unlock(&o->lock);
	return 0;
}

int warm_twice(struct oven *o)
{
	warm(o);
	return warm(o);
}

static void seize(struct hob *h)
{
	mutex_lock(&h->lock);
}

void honours_the_contract(struct hob *h)
{
	seize(h);
	h->heat++;
	mutex_unlock(&h->lock);
}

void ignores_the_contract(struct hob *h)
{
	seize(h);
	h->heat++;
}	/* expect: lock-leak */
