/* To drop the reference that a lookup gave does not show that it is the last. To drop the list's own does. */
#include "kernel.h"

struct ticket { struct kref users; struct list_head link; };
static DEFINE_MUTEX(office);
struct ticket *ticket_find(int number);

static void ticket_free(struct kref *users)
{
	mutex_lock(&office);
	mutex_unlock(&office);
}

void ticket_check(int number)
{
	struct ticket *t;

	mutex_lock(&office);
	t = ticket_find(number);
	kref_put(&t->users, ticket_free);	/* expect-note: double-lock */
	mutex_unlock(&office);
}

void ticket_cancel(struct list_head *queue)
{
	struct ticket *t;

	mutex_lock(&office);
	t = list_first_entry(queue, struct ticket, link);
	list_del(&t->link);
	kref_put(&t->users, ticket_free);	/* expect: double-lock */
	mutex_unlock(&office);
}


/* Nor has anyone else a reference to what was only just made. */
void ticket_misprint(void)
{
	struct ticket *t = kzalloc(sizeof(*t), GFP_KERNEL);

	mutex_lock(&office);
	kref_put(&t->users, ticket_free);	/* expect: double-lock */
	mutex_unlock(&office);
}
