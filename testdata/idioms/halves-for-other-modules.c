/* Pairs whose users were not read. */
#include "kernel.h"

/* Both halves are exported, so that is where they meet. */
struct gate { spinlock_t lock; void __iomem *latch; };

int gate_try(struct gate *gate)
{
	if (!spin_trylock(&gate->lock))
		return -EBUSY;
	if (!readl(gate->latch)) {
		spin_unlock(&gate->lock);
		return -EBUSY;
	}
	return 0; /* expect-note: lock-leak */
}
EXPORT_SYMBOL(gate_try);

void gate_drop(struct gate *gate)
{
	writel(0, gate->latch);
	spin_unlock(&gate->lock); /* expect-note: unbalanced-unlock */
}
EXPORT_SYMBOL(gate_drop);

int gate_wait(struct gate *gate)
{
	while (gate_try(gate))
		udelay(1);
	return 0;
}

/* A loop tries for every lock, and has the other half give them back if one is taken. */
struct oar { struct mutex lock; int stroke; };
struct oar *oar_at(int seat);
#define xa_for_each(array, index, entry) for (index = 0; (entry = oar_at(index)); index++)

static void oars_release(int seats)
{
	for (; seats >= 0; seats--) {
		struct oar *oar = oar_at(seats);

		oar->stroke = 0;
		mutex_unlock(&oar->lock); /* expect-note: unbalanced-unlock */
	}
}

bool oars_take(struct xarray *oars)
{
	struct oar *oar;
	unsigned long seat;

	xa_for_each(oars, seat, oar) {
		if (!mutex_trylock(&oar->lock)) {
			oars_release(seat - 1);
			return false;
		}
	}
	return true; /* expect-note: lock-leak */
}

void oars_release_all(void)
{
	oars_release(7);
}

void boat_turn(struct xarray *oars)
{
	if (oars_take(oars)) {
		udelay(1);
		oars_release_all();
	}
}

void boat_stop(struct xarray *oars)
{
	if (oars_take(oars)) {
		udelay(2);
		oars_release_all();
	}
}
