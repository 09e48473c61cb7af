#include "../../kernel.h"
#include "include/linux/tide.h"

static void buoy_changed(struct tide_listener *listener)
{
	tide_adjust(1);
}

struct tide_listener buoy = { .changed = buoy_changed };

static void buoy_drift(struct work_struct *work)
{
	tide_adjust(-1);	/* expect: missing-lock */
}

void buoy_moor(struct work_struct *work)
{
	INIT_WORK(work, buoy_drift);
}
