/* Two halves with no caller in sight belong together where they share more than the lock. The twins share nothing. */
#include <pthread.h>
#include <stdlib.h>

#define MUTEX(name) static pthread_mutex_t name = PTHREAD_MUTEX_INITIALIZER

struct errand { pthread_mutex_t lock; int left; };
struct desk { struct errand *in_hand; };
struct bookmark { int page; };
struct shelf { pthread_mutex_t lock; int books; };

int attempt(int step);
void apply(int (*operation)(pthread_mutex_t *), pthread_mutex_t *mutex);

MUTEX(census); MUTEX(album); MUTEX(tap); MUTEX(cellar); MUTEX(attic);
static int in_parts, pages, flow, lamps;

void begin_errand(struct desk *d, struct errand *e)
{
	pthread_mutex_lock(&e->lock);
	if (attempt(e->left)) {
		d->in_hand = e;
		return;	/* expect-note: lock-leak */
	}
	pthread_mutex_unlock(&e->lock);
}

void end_errand(struct desk *d)
{
	struct errand *e = d->in_hand;

	d->in_hand = NULL;
	e->left = attempt(0);
	pthread_mutex_unlock(&e->lock);	/* expect-note: unbalanced-unlock */
}

void begin_count(int parts)
{
	pthread_mutex_lock(&census);
	in_parts = attempt(parts);
	if (in_parts)
		pthread_mutex_unlock(&census);
}	/* expect-note: lock-leak */

void end_count(void)
{
	if (in_parts)
		pthread_mutex_lock(&census);
	attempt(1);
	pthread_mutex_unlock(&census);	/* expect-note: unbalanced-unlock */
}

struct bookmark *open_album(void)
{
	struct bookmark *b = malloc(sizeof(*b));

	pthread_mutex_lock(&album);
	b->page = attempt(pages);
	return b;	/* expect-note: lock-leak */
}

void close_album(struct bookmark *b)
{
	attempt(b->page);
	pthread_mutex_unlock(&album);	/* expect-note: unbalanced-unlock */
	free(b);
}

void close_aisle(struct shelf *shelves, int count)
{
	for (int i = 0; i < count; i++) {
		pthread_mutex_lock(&shelves[i].lock);
		shelves[i].books = 0;
	}
}	/* expect-note: lock-leak */

void open_aisle(struct shelf *shelves, int count)
{
	for (int i = 0; i < count; i++) {
		shelves[i].books = attempt(i);
		pthread_mutex_unlock(&shelves[i].lock);	/* expect-note: unbalanced-unlock */
	}
}

void turn_tap(int on)
{
	if (on)
		pthread_mutex_lock(&tap);
	flow = attempt(on);
	if (!on || flow < 0)
		pthread_mutex_unlock(&tap);	/* expect-note: unbalanced-unlock */
}	/* expect-note: lock-leak */

void enter_cellar(void) { apply(pthread_mutex_lock, &cellar); }

void leave_cellar(void)
{
	lamps = attempt(3);
	pthread_mutex_unlock(&cellar);	/* expect-note: unbalanced-unlock */
}

void enter_attic(void)
{
	pthread_mutex_lock(&attic);
	lamps = attempt(4);
}	/* expect: lock-leak */

void leave_attic(void)
{
	lamps = attempt(5);
	pthread_mutex_unlock(&attic);	/* expect: unbalanced-unlock */
}

struct room { pthread_mutex_t door; int guests; };

void come_in(struct room *r)
{
	r->guests++;
	if (r->guests == 1)
		pthread_mutex_lock(&r->door);
	attempt(6);
}	/* expect-note: lock-leak */

void go_out(struct room *r)
{
	r->guests--;
	if (r->guests == 0)
		pthread_mutex_unlock(&r->door);	/* expect-note: unbalanced-unlock */
	attempt(7);
}
