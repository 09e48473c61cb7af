/* What was learnt before a loop, or of a parameter, still holds on its next turn. */
/* expect nothing */
#include "kernel.h"

struct slot { struct mutex lock; };

int more(struct slot *s);
int failed(struct slot *s);

int trylock_result(struct slot *s)
{
	int locked = mutex_trylock(&s->lock);

	while (more(s)) {
		if (failed(s)) {
			if (locked)
				mutex_unlock(&s->lock);
			return -EIO;
		}
	}
	if (locked)
		mutex_unlock(&s->lock);
	return 0;
}

void parameter(struct slot *s, bool wanted)
{
	do {
		if (wanted)
			mutex_lock(&s->lock);
		if (failed(s))
			break;
		if (wanted)
			mutex_unlock(&s->lock);
	} while (true);
	if (wanted)
		mutex_unlock(&s->lock);
}
