/* A project's own reference counts: a put that only undoes a get is not the last. */
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t shelf = PTHREAD_MUTEX_INITIALIZER;
struct book { int readers, loans, fans; };
int lend(struct book *b);

static inline int lower(int *count)
{
	return __atomic_sub_fetch(count, 1, __ATOMIC_SEQ_CST);
}

static void discard(struct book *b)
{
	pthread_mutex_lock(&shelf);
	free(b);
	pthread_mutex_unlock(&shelf);
}

void pick_up(struct book *b)
{
	__atomic_add_fetch(&b->readers, 1, __ATOMIC_SEQ_CST);
}

void put_down(struct book *b)
{
	if (lower(&b->readers) == 0)
		discard(b);
}

void give_back(struct book *b)
{
	b->loans--;
	if (!b->loans)
		discard(b);
}

void browse(struct book *b)
{
	pthread_mutex_lock(&shelf);
	pick_up(b);
	if (lend(b))
		put_down(b);
	pthread_mutex_unlock(&shelf);
}

void borrow(struct book *b)
{
	pthread_mutex_lock(&shelf);
	b->loans++;
	if (lend(b))
		give_back(b);
	pthread_mutex_unlock(&shelf);
}

void leave(struct book *b)
{
	pthread_mutex_lock(&shelf);
	put_down(b);	/* expect: double-lock */
	pthread_mutex_unlock(&shelf);
}

#define ADMIRE(count) __sync_add_and_fetch(&(count), 1)
#define TIRE(count) __sync_sub_and_fetch(&(count), 1)

void like(struct book *b)
{
	ADMIRE(b->fans);
}

void dislike(struct book *b)
{
	if (TIRE(b->fans) == 0)
		discard(b);
}

void sample(struct book *b)
{
	pthread_mutex_lock(&shelf);
	like(b);
	dislike(b);
	pthread_mutex_unlock(&shelf);
}

void swap(struct book *old, struct book *b)
{
	pthread_mutex_lock(&shelf);
	b->loans++;
	give_back(old);	/* expect: double-lock */
	pthread_mutex_unlock(&shelf);
}

/* A put whose count was not read. */
int library_unref(void *object);

void hand_in(struct book *b)
{
	if (library_unref(b) > 0)
		return;
	discard(b);
}

void tidy(struct book *b)
{
	pthread_mutex_lock(&shelf);
	hand_in(b);
	pthread_mutex_unlock(&shelf);
}
