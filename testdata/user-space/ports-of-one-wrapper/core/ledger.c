/* Each port defines the same wrappers, and none lies nearer than another. */
#include "../port.h"

struct ledger {
	struct latch *latch;
	int balance;
};

int ledger_draw(struct ledger *ledger, int amount)
{
	latch_close(ledger->latch);
	if (amount > ledger->balance)
		return -1; /* expect: lock-leak */
	ledger->balance -= amount;
	latch_open(ledger->latch);
	return 0;
}

void ledger_audit(struct ledger *ledger)
{
	latch_close(ledger->latch);
	if (ledger->balance < 0) {
		latch_open(ledger->latch);
		port_halt();
	}
	latch_open(ledger->latch);
}
