/* expect nothing */
#include "kiln.h"

static int brick_stack(struct kiln *k)
{
	mutex_lock(&k->door);
	if (kiln_sort(k)) {
		mutex_unlock(&k->door);
		return -EIO;
	}
	return 0;
}

static void brick_light(struct kiln *k)
{
	mutex_lock(&k->gas);
	k->heat = kiln_sort(k);
}

static void brick_vent(struct kiln *k) __releases(&k->flue)
{
	mutex_unlock(&k->flue);
}

const struct kiln_ops brick_ops = {
	.load = brick_stack,
	.begin_firing = brick_light,
	.end_firing = burner_idle,
	.vent = brick_vent,
};
