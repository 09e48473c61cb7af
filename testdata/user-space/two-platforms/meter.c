/* Of a wrapper's definitions for two platforms and for a test, the one for Unix counts. */
#include "port.h"

struct meter { long lock[8]; int ticks; };

int tick(struct meter *m)
{
	port_lock(m->lock);
	if (m->ticks < 0)
		return -1;	/* expect: lock-leak */
	port_unlock(m->lock);
	return 0;
}

int tick_fixed(struct meter *m)
{
	port_lock(m->lock);
	m->ticks++;
	port_unlock(m->lock);
	return 0;
}
