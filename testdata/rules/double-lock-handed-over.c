/* A function that is only ever handed to a helper under the lock has no caller for which its test could be meant. */
#include "kernel.h"

struct lamp { int spare; };
static DEFINE_MUTEX(mains);
void shelve(struct lamp *l);
void unplug(struct lamp *l);

void each_lamp(struct lamp *lamps, void (*visit)(struct lamp *l))
{
	for (int i = 0; i < 4; i++)
		visit(&lamps[i]);
}

static void retire(struct lamp *l)
{
	if (l->spare) {
		shelve(l);
	} else {
		mutex_lock(&mains);
		unplug(l);
		mutex_unlock(&mains);
	}
}

void retire_all(struct lamp *lamps)
{
	mutex_lock(&mains);
	each_lamp(lamps, retire); /* expect: double-lock */
	mutex_unlock(&mains);
}

/* This one has a caller without the lock, so the flag may tell the two apart. */
static void replace(struct lamp *l)
{
	if (l->spare) {
		shelve(l);
	} else {
		mutex_lock(&mains);
		unplug(l);
		mutex_unlock(&mains);
	}
}

void replace_spares(struct lamp *lamps)
{
	mutex_lock(&mains);
	each_lamp(lamps, replace); /* expect-note: double-lock */
	mutex_unlock(&mains);
}

void replace_all(struct lamp *lamps)
{
	each_lamp(lamps, replace);
}
