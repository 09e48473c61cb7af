/* A macro's cast keeps a lock what it is, and each variable of a wrapper's type is a lock of its own. */
#include <pthread.h>

#define WITHOUT_CONST(type, pointer) ((void)sizeof(pointer), (type)(pointer))

struct bolt { pthread_mutex_t mutex; };
static struct bolt front, back;
static pthread_mutex_t hall = PTHREAD_MUTEX_INITIALIZER, stairs = PTHREAD_MUTEX_INITIALIZER;

void shoot(const struct bolt *b) { pthread_mutex_lock(&WITHOUT_CONST(struct bolt *, b)->mutex); }
void draw(const struct bolt *b) { pthread_mutex_unlock(&WITHOUT_CONST(struct bolt *, b)->mutex); }

void arrive(void)
{
	shoot(&front);
	pthread_mutex_lock(&hall);
	pthread_mutex_unlock(&hall);
	pthread_mutex_lock(&stairs);
	pthread_mutex_unlock(&stairs);
	draw(&front);
}

void sneak_out(void)
{
	pthread_mutex_lock(&hall);
	shoot(&back);	/* expect-note: lock-order */
	draw(&back);
	pthread_mutex_unlock(&hall);
}

void storm_out(void)
{
	pthread_mutex_lock(&stairs);
	shoot(&front);	/* expect: lock-order */
	draw(&front);
	pthread_mutex_unlock(&stairs);
}
