/* A mutex's type may come from a caller, or the mutex from a function that makes it. */
#include <pthread.h>
#include <stdlib.h>

#define TWICE(m) do { pthread_mutex_lock(m); pthread_mutex_lock(m); pthread_mutex_unlock(m); pthread_mutex_unlock(m); } while (0)

struct shelf { pthread_mutex_t asked, plain, chosen, lent, bare, *made, *simple, *given; };

static void set_up(pthread_mutex_t *m, int type)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_settype(&attr, type);
	pthread_mutex_init(m, &attr);
}

static void set_up_with(pthread_mutex_t *m, pthread_mutexattr_t *attr)
{
	if (pthread_mutex_init(m, attr))
		abort();
}

static pthread_mutex_t *make(int type)
{
	pthread_mutex_t *m = malloc(sizeof(*m));

	set_up(m, type);
	return m;
}

static void make_at(pthread_mutex_t **place)
{
	pthread_mutex_t *m = malloc(sizeof(*m));

	set_up(m, PTHREAD_MUTEX_RECURSIVE);
	*place = m;
}

void build(struct shelf *s, int type, pthread_mutexattr_t *attr)
{
	set_up(&s->asked, PTHREAD_MUTEX_RECURSIVE);
	set_up(&s->plain, PTHREAD_MUTEX_NORMAL);
	set_up(&s->chosen, type);
	set_up_with(&s->lent, attr);
	set_up_with(&s->bare, NULL);
	make_at(&s->given);
	s->made = make(PTHREAD_MUTEX_RECURSIVE);
	s->simple = make(PTHREAD_MUTEX_NORMAL);
}

void asked(struct shelf *s) { TWICE(&s->asked); }
void plain(struct shelf *s) { TWICE(&s->plain); }	/* expect: double-lock */
void chosen(struct shelf *s) { TWICE(&s->chosen); }	/* expect-note: double-lock */
void lent(struct shelf *s) { TWICE(&s->lent); }	/* expect-note: double-lock */
void bare(struct shelf *s) { TWICE(&s->bare); }	/* expect: double-lock */
void made(struct shelf *s) { TWICE(s->made); }
void simple(struct shelf *s) { TWICE(s->simple); }	/* expect: double-lock */
void given(struct shelf *s) { TWICE(s->given); }
