/* A path that jumps past a label and then back to it brings its own values along. */
#include "kernel.h"

struct stile { struct mutex lock; int walkers; };

void cross(struct stile *s, int is_muddy)
{
	int must_unlock = 0;

	mutex_lock(&s->lock);
	if (is_muddy)
		goto detour;
	must_unlock = 1;
done:
	if (must_unlock)
		mutex_unlock(&s->lock);
	return;	/* expect: lock-leak */
detour:
	s->walkers--;
	goto done;
}

void cross_with_care(struct stile *s, int is_muddy)
{
	int must_unlock = 0;

	if (is_muddy)
		goto detour;
	mutex_lock(&s->lock);
	must_unlock = 1;
done:
	if (must_unlock)
		mutex_unlock(&s->lock);
	return;
detour:
	s->walkers--;
	goto done;
}
