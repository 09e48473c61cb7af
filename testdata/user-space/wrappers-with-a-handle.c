/* The wrappers keep books, and find the mutex behind a handle. One caller that loses its lock does not unmake them. */
#include <pthread.h>

struct bolt_body {
	pthread_mutex_t mutex;
	long uses;
};

struct bolt {
	struct bolt_body *body;
};

struct stall {
	struct bolt bolt;
	pthread_t groom;
	int horses;
};

static struct bolt stable_bolt;
static int stalls;

void bolt_shoot(struct bolt *bolt)
{
	pthread_mutex_lock(&bolt->body->mutex);
	bolt->body->uses++;
}

void bolt_draw(struct bolt *bolt)
{
	bolt->body->uses--;
	pthread_mutex_unlock(&bolt->body->mutex);
}

static void *groom(void *argument)
{
	struct stall *stall = argument;

	bolt_shoot(&stall->bolt);
	stall->horses++;
	bolt_draw(&stall->bolt);
	return NULL;
}

void stall_open(struct stall *stall)
{
	bolt_shoot(&stable_bolt);
	stalls++;
	pthread_create(&stall->groom, NULL, groom, stall);
	bolt_draw(&stable_bolt);
}

/* The thread wants another bolt. */
void stall_close(struct stall *stall)
{
	bolt_shoot(&stable_bolt);
	pthread_join(stall->groom, NULL);
	stalls--;
	bolt_draw(&stable_bolt);
}

int stall_lead_out(struct stall *stall)
{
	bolt_shoot(&stall->bolt);
	if (!stall->horses)
		return -1; /* expect: lock-leak */
	stall->horses--;
	bolt_draw(&stall->bolt);
	return 0;
}

int stall_count(struct stall *stall)
{
	bolt_shoot(&stall->bolt);
	return stall->horses; /* expect-note: lock-leak */
}
