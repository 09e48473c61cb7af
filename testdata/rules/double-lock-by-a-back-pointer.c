/* The callee finds the held lock's object again, through the pointer that a part keeps to its owner. */
#include "kernel.h"

struct organ;

struct rank {
	struct organ *organ;
	int pipes;
};

struct organ {
	struct mutex lock;
	struct organ *echo;
	struct rank ranks[2];
};

static void rank_silence(struct rank *rank)
{
	mutex_lock(&rank->organ->lock);
	rank->pipes = 0;
	mutex_unlock(&rank->organ->lock);
}

void organ_silence(struct organ *organ)
{
	mutex_lock(&organ->lock);
	rank_silence(&organ->ranks[0]); /* expect: double-lock */
	mutex_unlock(&organ->lock);
}

static void rank_silence_locked(struct rank *rank)
{
	rank->pipes = 0;
}

void organ_silence_fixed(struct organ *organ)
{
	mutex_lock(&organ->lock);
	rank_silence_locked(&organ->ranks[0]);
	mutex_unlock(&organ->lock);
}

/* A pointer in the struct itself leads to another of its kind. */
static void organ_tune(struct organ *organ)
{
	mutex_lock(&organ->lock);
	organ->ranks[1].pipes++;
	mutex_unlock(&organ->lock);
}

void organ_tune_echo(struct organ *organ)
{
	mutex_lock(&organ->lock);
	organ_tune(organ->echo);
	mutex_unlock(&organ->lock);
}

/* Only a coupled stop lies in a coupler. A manual's own stop does not, so the way back is never taken. */
struct stop { int is_coupled; };
struct coupler { struct stop stop; struct manual *manual; };
struct manual { struct mutex lock; struct stop *stop; int keys; };

static void stop_pull(struct stop *stop)
{
	struct coupler *coupler = container_of(stop, struct coupler, stop);

	if (!stop->is_coupled)
		return;
	mutex_lock(&coupler->manual->lock);
	coupler->manual->keys = 0;
	mutex_unlock(&coupler->manual->lock);
}

void manual_play(struct manual *manual)
{
	mutex_lock(&manual->lock);
	stop_pull(manual->stop);
	mutex_unlock(&manual->lock);
}
