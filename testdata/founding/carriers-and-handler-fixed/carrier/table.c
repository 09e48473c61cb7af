/* `owns_address` is called after `carriers_sem` is released. */
/* expect nothing */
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
	struct carrier *carrier = carrier_first();

	return carrier->owns_address(address) ? carrier : NULL;
}
