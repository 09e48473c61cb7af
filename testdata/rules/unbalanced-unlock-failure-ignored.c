/* The first half of a pair can fail before it locks. */
#include "kernel.h"

static DEFINE_MUTEX(bank_lock);
void poke(int what);

int bank_open(int bank)
{
	if (bank > 7)
		return -EINVAL;
	mutex_lock(&bank_lock);
	poke(bank);
	return 0;
}

void bank_close(void)
{
	poke(-1);
	mutex_unlock(&bank_lock);
}

void bank_clear(int bank)
{
	bank_open(bank);
	poke(0);
	bank_close();	/* expect: unbalanced-unlock */
}

void bank_fill(int bank)
{
	bank_open(bank);
	poke(255);
	bank_close();	/* expect: unbalanced-unlock */
}

int bank_toggle(int bank)
{
	if (bank_open(bank))
		return -EINVAL;
	poke(1);
	bank_close();
	return 0;
}
