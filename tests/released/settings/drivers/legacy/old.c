#include <board_sluice.h>

int claim_old(struct sluice *s)
{
	gate_lock(&s->gate);
	if (s->level)
		return -1;
	gate_unlock(&s->gate);
	return 0;
}

int leaks_in_legacy(struct sluice *s)
{
	gate_lock(&s->gate);
	if (s->level)
		return -1;
	gate_unlock(&s->gate);
	return 0;
}
