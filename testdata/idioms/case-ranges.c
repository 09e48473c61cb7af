/* A case range is a test like any other, so a later one can agree with it. */
/* expect nothing */
#include "kernel.h"

struct knob { struct mutex lock; int value; };

void two_switches(struct knob *k, int level)
{
	switch (level) {
	case 1 ... 5:
		mutex_lock(&k->lock);
		fallthrough;
	case 6:
		k->value = level;
	}
	switch (level) {
	case 1 ... 5:
		mutex_unlock(&k->lock);
	}
}

void switch_then_if(struct knob *k, int level)
{
	switch (level) {
	case 1 ... 5:
		mutex_lock(&k->lock);
	}
	if (level >= 1 && level <= 5)
		mutex_unlock(&k->lock);
}
