/* A folio that is looked up belongs to one file, and need not be of the sort that others are given. */
/* expect nothing */
#include "kernel.h"

struct folio { unsigned long flags; };
void folio_lock(struct folio *folio);
void folio_unlock(struct folio *folio);
struct folio *index_folio(void);
static DEFINE_MUTEX(ledger);

void enter(struct folio *folio)
{
	folio_lock(folio);
	mutex_lock(&ledger);
	mutex_unlock(&ledger);
	folio_unlock(folio);
}

void audit(void)
{
	struct folio *folio = index_folio();

	mutex_lock(&ledger);
	folio_lock(folio);
	folio_unlock(folio);
	mutex_unlock(&ledger);
}
