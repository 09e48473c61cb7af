/* The other half of each hand-over lies behind a function pointer. */
#include "kiln.h"

int kiln_fill(struct kiln *k)
{
	int err = k->ops->load(k);

	if (err)
		return err;
	k->pots++;
	mutex_unlock(&k->door);
	return 0;
}

void burner_idle(struct kiln *k)
{
	k->heat = kiln_sort(k);
	mutex_unlock(&k->gas);
}

void kiln_cool(struct kiln *k)
{
	mutex_lock(&k->flue);
	k->ops->vent(k);
	mutex_lock(&k->flue);
	k->heat = 0;
	mutex_unlock(&k->flue);
}
