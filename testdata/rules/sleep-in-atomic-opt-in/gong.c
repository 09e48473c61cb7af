#include "include/linux/kernel.h"
#include "include/linux/power.h"

struct gong { struct dev_pm_info *power; };

static int gong_enable(void *hw)
{
	struct gong *g = hw;

	power_up(g->power); /* expect: sleep-in-atomic */
	return 0;
}

static void gong_disable(void *hw)
{
	struct gong *g = hw;

	power_down(g->power); /* expect-note: sleep-in-atomic */
}

const struct clk_ops gong_ops = { .enable = gong_enable, .disable = gong_disable };
