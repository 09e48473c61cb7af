/* A macro that calls nothing can still set the flag which says whether a lock is held, or declare it. */
#include <pthread.h>

#define SET(flags, bit) ((flags) |= (bit))
#define CLEAR(pointer) ((pointer) = 0)
#define MARK held = 1
#define FAIL(code) do { status = (code); } while (0)
#define ASK(call) int answer; answer = (call)
#define COUNTERS int tries; int wins = 0;

struct stall { pthread_mutex_t lock; int apples; };

int is_open(struct stall *s);

void by_a_bit(struct stall *s)
{
	int held = 0;

	if (is_open(s)) {
		pthread_mutex_lock(&s->lock);
		SET(held, 2);
	}
	if (held & 2)
		pthread_mutex_unlock(&s->lock);
}

void by_a_name(struct stall *s)
{
	int held = 0;

	if (is_open(s)) {
		pthread_mutex_lock(&s->lock);
		MARK;
	}
	if (held)
		pthread_mutex_unlock(&s->lock);
}

void by_a_pointer(struct stall *s)
{
	pthread_mutex_lock(&s->lock);
	if (!is_open(s))
		CLEAR(s);
	if (s)
		pthread_mutex_unlock(&s->lock);
}	/* expect: lock-leak */

int by_a_status(struct stall *s)
{
	int status = 0;

	if (is_open(s))
		pthread_mutex_lock(&s->lock);
	else
		FAIL(-1);
	if (status)
		return status;
	return pthread_mutex_unlock(&s->lock);
}

int by_an_answer(struct stall *s)
{
	ASK(pthread_mutex_trylock(&s->lock));
	if (answer)
		return -1;
	return pthread_mutex_unlock(&s->lock);
}

int after_declarations(struct stall *s)
{
	COUNTERS

	pthread_mutex_lock(&s->lock);
	if (!s->apples)
		return -1;	/* expect: lock-leak */
	return pthread_mutex_unlock(&s->lock);
}
