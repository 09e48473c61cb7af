/* A function that reports and exits does not return, whatever it does with its message. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct till { pthread_mutex_t lock; int cash; };

void call_the_manager(const char *why);

static void die(const char *why)
{
	fprintf(stderr, "%s\n", why);
	exit(1);
}

static void die_with(const char *format, ...)
{
	va_list rest;

	va_start(rest, format);
	vfprintf(stderr, format, rest);
	va_end(rest);
	abort();
}

static _Noreturn void give_up(const char *why)
{
	call_the_manager(why);
}

static void grumble(const char *why)
{
	fprintf(stderr, "%s\n", why);
}

void pay_out(struct till *t, int sum)
{
	pthread_mutex_lock(&t->lock);
	if (sum < 0) {
		pthread_mutex_unlock(&t->lock);
		die("negative");
	}
	if (sum > t->cash) {
		pthread_mutex_unlock(&t->lock);
		die_with("short of %d", sum);
	}
	if (sum == 13) {
		pthread_mutex_unlock(&t->lock);
		give_up("unlucky");
	}
	t->cash -= sum;
	pthread_mutex_unlock(&t->lock);
}

void pay_in(struct till *t, int sum)
{
	pthread_mutex_lock(&t->lock);
	if (sum < 0) {
		pthread_mutex_unlock(&t->lock);
		grumble("negative");
	}
	pthread_mutex_unlock(&t->lock);	/* expect: unbalanced-unlock */
}
