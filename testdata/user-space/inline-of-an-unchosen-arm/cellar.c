/* Only an arm that is not the default defines the wrappers. */
#include "hatch.h"

static pthread_mutex_t hatch = PTHREAD_MUTEX_INITIALIZER;
static int barrels;

int cellar_take(void)
{
	hatch_close(&hatch);
	if (!barrels)
		return -1; /* expect: lock-leak */
	barrels--;
	hatch_open(&hatch);
	return 0;
}

void cellar_fill(void)
{
	hatch_close(&hatch);
	barrels++;
	hatch_open(&hatch);
}
