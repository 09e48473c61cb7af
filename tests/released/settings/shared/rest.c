#include <board_sluice.h>

void shared_rest(struct sluice *s)
{
	sluice_nap();
}
