#include "till.h"

void till_double(struct till *t)
{
	t->coins += till_total(t);
	spin_unlock(&t->lock);
}
