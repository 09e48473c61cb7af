/* Only one thread wins an exchange, so what it then sets up is not shown to race. */
#include <pthread.h>

enum { COLD, WARM };

static int boiler;
static char *water, *coal;

char *fetch(void);

static void fill(void)
{
	water = fetch();	/* expect-note: missing-lock */
}

static void *lodger(void *unused)
{
	int expected = COLD;

	coal = fetch();	/* expect: missing-lock */
	if (__atomic_compare_exchange_n(&boiler, &expected, WARM, 0, 5, 5))
		fill();
	return 0;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, 0, lodger, 0);
	pthread_create(&thread, 0, lodger, 0);
	return 0;
}
