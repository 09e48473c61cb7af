/* In user space an RCU reader or callback may wait for a mutex. A read section must still be closed. */
#include <pthread.h>

void rcu_read_lock(void);
void rcu_read_unlock(void);

struct rcu_head { struct rcu_head *next; };
void call_rcu(struct rcu_head *head, void (*callback)(struct rcu_head *));

struct tally { pthread_mutex_t lock; pthread_cond_t moved; int count; };

static struct tally retired;

static void count_retired(struct rcu_head *head)
{
	pthread_mutex_lock(&retired.lock);
	retired.count++;
	pthread_mutex_unlock(&retired.lock);
}

static void *retire(void *head)
{
	pthread_mutex_lock(&retired.lock);
	call_rcu(head, count_retired);
	pthread_mutex_unlock(&retired.lock);
	return NULL;
}

int start(pthread_t *thread, struct rcu_head *head)
{
	return pthread_create(thread, NULL, retire, head);
}

int bump(struct tally *t, int by)
{
	rcu_read_lock();
	if (!by)
		return -1;	/* expect: lock-leak */
	rcu_read_unlock();
	return 0;
}

int bump_fixed(struct tally *t, int by)
{
	rcu_read_lock();
	pthread_mutex_lock(&t->lock);
	pthread_cond_wait(&t->moved, &t->lock);
	t->count += by;
	pthread_mutex_unlock(&t->lock);
	rcu_read_unlock();
	return 0;
}
