/* `carriers_sem` is held across `owns_address`, which takes an `event_lock`. */
#include "carrier.h"

static DECLARE_RWSEM(carriers_sem);
static LIST_HEAD(carriers);

struct carrier *carrier_first(void)
{
	struct carrier *carrier;

	down_read(&carriers_sem);
	carrier = list_first_entry(&carriers, struct carrier, node);
	up_read(&carriers_sem);
	return carrier;
}

struct carrier *carrier_for(int address)
{
	struct carrier *carrier, *found = NULL;

	down_read(&carriers_sem);
	list_for_each_entry(carrier, &carriers, node) {
		if (carrier->owns_address(address)) {
			found = carrier;
			break;
		}
	}
	up_read(&carriers_sem);
	return found;
}
