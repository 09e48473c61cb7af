/* A label is there to be jumped to, so what looks like a call may be a macro from a missing header. */
#include <pthread.h>

void RAISE(int error);

static pthread_mutex_t till = PTHREAD_MUTEX_INITIALIZER;
static int coins;

int pay_out(void)
{
	pthread_mutex_lock(&till);
	if (!coins) {
		pthread_mutex_unlock(&till);
		RAISE(-1);
	}
	coins--;
	pthread_mutex_unlock(&till);	/* expect-note: unbalanced-unlock */
	return 0;
failed:
	return -1;
}

int pay_in(void)
{
	pthread_mutex_lock(&till);
	if (coins > 99) {
		pthread_mutex_unlock(&till);
		RAISE(-1);
	}
	coins++;
	pthread_mutex_unlock(&till);	/* expect: unbalanced-unlock */
	return 0;
}
