/* To wait for a signal is not to hold anything. */
#include <pthread.h>
#include <semaphore.h>

static sem_t rung, turn;

void ring(void) { sem_post(&rung); }

void answer_once(void)
{
	sem_init(&rung, 0, 0);
	sem_wait(&rung);
	sem_destroy(&rung);
}

void last_turn(void)
{
	sem_init(&turn, 0, 1);
	sem_wait(&turn);
	sem_destroy(&turn);	/* expect: freed-lock */
}
