/* A mutex that is lent to a callback is taken again to wait for that callback. */
#include <pthread.h>

struct parcel { pthread_mutex_t *receipt; };

void send_off(struct parcel *p);

void send_and_wait(struct parcel *p)
{
	pthread_mutex_t receipt = PTHREAD_MUTEX_INITIALIZER;

	p->receipt = &receipt;
	pthread_mutex_lock(&receipt);
	send_off(p);
	pthread_mutex_lock(&receipt);	/* expect-note: double-lock */
	pthread_mutex_unlock(&receipt);
}

void wait_for_nobody(struct parcel *p)
{
	pthread_mutex_t receipt = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&receipt);
	send_off(p);
	pthread_mutex_lock(&receipt);	/* expect: double-lock */
	pthread_mutex_unlock(&receipt);
}

struct flight { pthread_mutex_t aloft; int lost; };
void fly(void (*done)(void *), void *data);

static void landed(void *data)
{
	struct flight *f = data;

	f->lost++;
	pthread_mutex_unlock(&f->aloft);
}

void round_trip(void)
{
	struct flight f = { PTHREAD_MUTEX_INITIALIZER };

	pthread_mutex_lock(&f.aloft);
	fly(landed, &f);
	pthread_mutex_lock(&f.aloft);	/* expect-note: double-lock */
	pthread_mutex_unlock(&f.aloft);
}

struct radar { pthread_mutex_t lock; int blips; };

static void blip(void *data)
{
	struct radar *r = data;

	r->blips++;
	pthread_mutex_unlock(&r->lock);	/* expect: unbalanced-unlock */
}

void switch_on(struct radar *r)
{
	pthread_mutex_lock(&r->lock);
	fly(blip, r);
	pthread_mutex_unlock(&r->lock);
}
