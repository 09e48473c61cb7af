#include <pthread.h>
#include <unistd.h>

extern pthread_mutex_t files;

void drop(int fd)
{
	pthread_mutex_lock(&files);
	close(fd);	/* expect-note: double-lock */
	pthread_mutex_unlock(&files);
}
