/* Wrappers that are told what to do, and that unlock as their scope ends. */
#include <pthread.h>

enum wish { TO_READ, TO_WRITE, DONE };

struct atlas {
	pthread_rwlock_t lock;
	int maps;
};

static void atlas_use(struct atlas *atlas, enum wish wish)
{
	if (wish == TO_READ)
		pthread_rwlock_rdlock(&atlas->lock);
	else if (wish == TO_WRITE)
		pthread_rwlock_wrlock(&atlas->lock);
	else
		pthread_rwlock_unlock(&atlas->lock);
}

int atlas_first(struct atlas *atlas)
{
	atlas_use(atlas, TO_READ);
	if (!atlas->maps)
		return -1; /* expect: lock-leak */
	atlas_use(atlas, DONE);
	return 0;
}

void atlas_add(struct atlas *atlas)
{
	atlas_use(atlas, TO_WRITE);
	atlas->maps++;
	atlas_use(atlas, DONE);
}

static void let_go(pthread_mutex_t **held)
{
	pthread_mutex_unlock(*held);
}

#define JOINED(first, second) first##second
#define NUMBERED(name, line) JOINED(name, line)
#define HOLD(mutex) \
	__attribute__((cleanup(let_go))) pthread_mutex_t *NUMBERED(held, __LINE__) = (pthread_mutex_lock(mutex), mutex)

static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;
static int tally;

int tally_next(void)
{
	HOLD(&tally_lock);
	return ++tally;
}

#define FINALLY(function) __attribute__((cleanup(function)))
#define UNLOCKING FINALLY(let_go)

static pthread_mutex_t *seize(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

int tally_last(void)
{
	FINALLY(let_go) pthread_mutex_t *held = seize(&tally_lock);

	return tally;
}

int tally_twice(void)
{
	UNLOCKING pthread_mutex_t *held = seize(&tally_lock);

	return tally + tally_next(); /* expect: double-lock */
}

/* A macro before a declaration may also be a statement, with its semicolon inside. */
#define ENTER(mutex) pthread_mutex_lock(&mutex);

int tally_read(void)
{
	ENTER(tally_lock)
	int *count = &tally;
	int seen = *count;

	pthread_mutex_unlock(&tally_lock);
	return seen;
}
