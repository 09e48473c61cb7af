/* Macros and wrappers that dress a lock call up, and add nothing to it. */
#include <pthread.h>

typedef void complaint(const char *what);
extern complaint give_up __attribute__((noreturn));
void remark(const char *what, int error);

#define QUOTE_AS_IS(text) #text
#define QUOTE(text) QUOTE_AS_IS(text)
#define INSIST(test) do { if (!(test)) remark(QUOTE(test), 0); } while (0)

#define JOIN_AS_IS(a, b) a##b
#define JOIN(a, b) JOIN_AS_IS(a, b)
#define CHECK_IN(call, error) do { int error = call; if (error) give_up("failed"); } while (0)
#define CHECK(call) CHECK_IN(call, JOIN(error, __LINE__))

static pthread_mutex_t till = PTHREAD_MUTEX_INITIALIZER, safe = PTHREAD_MUTEX_INITIALIZER;
static int coins;

void pay(void)
{
	pthread_mutex_lock(&till);
	coins++;
	INSIST(pthread_mutex_unlock(&till) == 0);
}

void open_till(void) { CHECK(pthread_mutex_lock(&till)); }
void close_till(void) { CHECK(pthread_mutex_unlock(&till)); }

int open_safe(void)
{
	int error = pthread_mutex_lock(&safe);

	if (error) {
		remark("the safe is jammed", error);
		return error;
	}
	return 0;
}

void refund(void)
{
	CHECK(pthread_mutex_lock(&till));
	remark("refund", coins--);
}	/* expect: lock-leak */
