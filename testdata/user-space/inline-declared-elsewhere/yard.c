/* One header declares the inline wrappers, and another has their bodies. */
#include "gate.h"

int count_sheep(struct gate *g, int sheep)
{
	gate_shut(g);
	if (!sheep)
		return -1;	/* expect: lock-leak */
	gate_open(g);
	return sheep;
}
