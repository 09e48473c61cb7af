/* A path that ends the program owes no unlock, and does not go on to the code below it. */
#include <assert.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define GIVE_UP(why) do { fprintf(stderr, "%s\n", why); exit(1); } while (0)
#define COMPLAIN(why) fprintf(stderr, "%s\n", why)

_Noreturn void halt(const char *why);
void crash(const char *why) __attribute__((noreturn));

struct till { pthread_mutex_t lock; int coins; };

void pay(struct till *t)
{
	pthread_mutex_lock(&t->lock);
	if (t->coins < 0) {
		pthread_mutex_unlock(&t->lock);
		COMPLAIN("overdrawn");
	}
	pthread_mutex_unlock(&t->lock);	/* expect: unbalanced-unlock */
}

void pay_fixed(struct till *t, int how)
{
	pthread_mutex_lock(&t->lock);
	if (t->coins < 0) {
		pthread_mutex_unlock(&t->lock);
		if (how == 0)
			GIVE_UP("overdrawn");
		else if (how == 1)
			errx(1, "overdrawn");
		else if (how == 2)
			err(1, "overdrawn");
		else if (how == 3)
			halt("overdrawn");
		else if (how == 4)
			crash("overdrawn");
		else if (how == 5)
			assert(!"overdrawn");
		else
			assert(0 && "overdrawn");
	}
	pthread_mutex_unlock(&t->lock);
}
