/* A race on a number does harm if an update is lost, or a value is taken for the last. A pointer is another matter. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t screen = PTHREAD_MUTEX_INITIALIZER;
static long frames, drops, batches, total, longest;
static int width, page_size;
static char *title;
int measure(void);

static void *receive(void *unused)
{
	for (;;) {
		frames++;
		drops++;
		batches++;
		width = measure();
		free(title);
		title = malloc(8);	/* expect: missing-lock */
	}
	return unused;
}

static void *sum(void *unused)
{
	total += 64;	/* expect: missing-lock */
	return unused;
}

static void *probe(void *unused)
{
	long length = measure();

	if (!page_size)
		page_size = measure();
	if (length > longest)
		longest = length;	/* expect: missing-lock */
	return unused;
}

int main(void)
{
	pthread_t receiver, summer, probes[2];

	pthread_create(&receiver, NULL, receive, NULL);
	pthread_create(&probes[0], NULL, probe, NULL);
	pthread_create(&probes[1], NULL, probe, NULL);
	pthread_create(&summer, NULL, sum, NULL);
	printf("%ld\n", total);
	do {
		sleep(1);
		pthread_mutex_lock(&screen);
		printf("%s %*ld\n", title, width, frames);
		pthread_mutex_unlock(&screen);
		drops--;	/* expect: missing-lock */
	} while (batches < 1000);
	return 0;
}
