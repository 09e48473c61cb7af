#include <board_sluice.h>

int generated(struct sluice *s)
{
	gate_lock(&s->gate);
	if (s->level)
		return -1;
	gate_unlock(&s->gate);
	return 0;
}
