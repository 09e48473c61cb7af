/* One call is missing, so the two locks that its wrapper takes are one finding. */
#include "kernel.h"

struct canal {
	struct mutex upper, lower;
	int boats;
};

static void canal_shut(struct canal *canal)
{
	mutex_lock(&canal->upper);
	mutex_lock(&canal->lower);
}

static void canal_open(struct canal *canal)
{
	mutex_unlock(&canal->lower);
	mutex_unlock(&canal->upper);
}

int canal_pass(struct canal *canal)
{
	canal_shut(canal);
	if (!canal->boats)
		return -1; /* expect: lock-leak */
	canal->boats--;
	canal_open(canal);
	return 0;
}

void canal_enter(struct canal *canal)
{
	canal_shut(canal);
	canal->boats++;
	canal_open(canal);
}
