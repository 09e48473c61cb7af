/* Two variables or arrays of one struct are two locks, so no cycle runs through both. */
#include <pthread.h>

struct tray { pthread_mutex_t lock; int letters; };

static struct tray in, out, racks[4], bins[4], spare;
extern pthread_mutex_t desk, hall, yard;

static void add(struct tray *t)
{
	pthread_mutex_lock(&t->lock);
	t->letters++;
	pthread_mutex_unlock(&t->lock);
}

#define INSIDE(outer, work) do { pthread_mutex_lock(outer); work; pthread_mutex_unlock(outer); } while (0)

void receive(void) { INSIDE(&desk, add(&in)); }
void send(void) { INSIDE(&out.lock, INSIDE(&desk, out.letters--)); }

void stack(int at) { INSIDE(&hall, add(&racks[at])); }
void empty(int at) { INSIDE(&bins[at].lock, INSIDE(&hall, bins[at].letters--)); }

void keep(void) { INSIDE(&yard, add(&spare)); }	/* expect: lock-order */
void fetch(void) { INSIDE(&spare.lock, INSIDE(&yard, spare.letters--)); }

/* Nor are two pointers to a struct that is nothing but a lock. */
struct bolt { pthread_mutex_t body; };
struct house { struct bolt *front, *back; pthread_mutex_t stairs; };

static void bolt_shut(struct bolt *b) { pthread_mutex_lock(&b->body); }
static void bolt_open(struct bolt *b) { pthread_mutex_unlock(&b->body); }

void come_in(struct house *h) { bolt_shut(h->front); INSIDE(&h->stairs, (void)0); bolt_open(h->front); }
void go_out(struct house *h) { INSIDE(&h->stairs, bolt_shut(h->back); bolt_open(h->back)); }
