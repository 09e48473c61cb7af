#include "include/linux/kernel.h"
#include "include/linux/power.h"

struct bell { struct dev_pm_info *power; };

static int bell_enable(void *hw)
{
	struct bell *b = hw;

	power_up(b->power); /* expect-note: sleep-in-atomic */
	return 0;
}

const struct clk_ops bell_ops = { .enable = bell_enable };

void bell_probe(struct bell *b)
{
	power_allow_atomic(b->power);
}
