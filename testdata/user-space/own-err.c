/* Here `err` only logs, unlike the C library's. */
#include <pthread.h>
#include <stdio.h>

#define err(why) fprintf(stderr, "%s\n", why)

struct till { pthread_mutex_t lock; int coins; };

int pay(struct till *t)
{
	pthread_mutex_lock(&t->lock);
	if (t->coins < 0) {
		err("overdrawn");
		return -1;	/* expect: lock-leak */
	}
	pthread_mutex_unlock(&t->lock);
	return 0;
}

int pay_fixed(struct till *t)
{
	pthread_mutex_lock(&t->lock);
	if (t->coins < 0)
		err("overdrawn");
	pthread_mutex_unlock(&t->lock);
	return 0;
}
