/* This `close` is for programs that preload the library. The project's own call the C library's. */
#include <pthread.h>

extern pthread_mutex_t files;
extern int (*real_close)(int fd);

int close(int fd)
{
	pthread_mutex_lock(&files);
	pthread_mutex_unlock(&files);
	return real_close(fd);
}

void forget_all(void)
{
	pthread_mutex_lock(&files);
	close(3);	/* expect: double-lock */
	pthread_mutex_unlock(&files);
}
