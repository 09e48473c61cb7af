/* A program's own lock may bear a kernel name, and be set up by a store. */
typedef volatile int spinlock_t;
#define spin_lock(word) while (__sync_lock_test_and_set(word, 1))
#define spin_unlock(word) __sync_lock_release(word)
#define make_lock(word) { *(word) = 0; }

static spinlock_t turnstile;
static int visitors;

void open_up(void) { make_lock(&turnstile); }

int enter(int ticket)
{
	spin_lock(&turnstile);
	if (!ticket)
		return -1;	/* expect: lock-leak */
	visitors++;
	spin_unlock(&turnstile);
	return 0;
}
