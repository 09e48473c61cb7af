/* Once a pointer is changed, it no longer leads to the lock that was destroyed. */
#include <pthread.h>
#include <stdlib.h>

struct crate { pthread_mutex_t lock; int bottles; };
struct cart { struct crate *load; };

#define SCRAP(crate) do { if (crate) scrap(crate); (crate) = NULL; } while (0)

static void scrap(struct crate *c)
{
	pthread_mutex_destroy(&c->lock);
}

static void shake(struct crate *c)
{
	pthread_mutex_lock(&c->lock);
	c->bottles--;
	pthread_mutex_unlock(&c->lock);
}

void reload(struct cart *cart, struct crate *next)
{
	SCRAP(cart->load);
	if (cart->load)
		shake(cart->load);
	cart->load = next;
	shake(cart->load);
}

void unload(struct cart *cart)
{
	scrap(cart->load);
	shake(cart->load);	/* expect: uninitialized-lock */
}
