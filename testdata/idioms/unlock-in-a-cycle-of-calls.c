/* A helper that unlocks leads back to its own caller, which must still learn of the release. */
/* expect nothing */
#include "kernel.h"

struct pool {
	spinlock_t lock;
	int users;
};

static void pool_put(struct pool *pool);
struct pool *next_idle_pool(void);
static void retire_idle_pools(void);

static void unlock_and_retire(struct pool *pool)
{
	int users = pool->users;

	spin_unlock(&pool->lock);
	if (!users)
		retire_idle_pools();
}

static void retire_idle_pools(void)
{
	struct pool *idle;

	while ((idle = next_idle_pool()))
		pool_put(idle);
}

static void pool_put(struct pool *pool)
{
	spin_lock(&pool->lock);
	pool->users--;
	unlock_and_retire(pool);
	msleep(1);
}

void pool_reset(struct pool *pool)
{
	spin_lock(&pool->lock);
	pool->users = 0;
	unlock_and_retire(pool);
}

void pool_close(struct pool *pool)
{
	pool_put(pool);
	msleep(1);
}
