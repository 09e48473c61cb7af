/* While page faults are off, an access to user memory fails instead of sleeping. */
#include "kernel.h"

#define get_user(x, from) ((x) = *(from), 0)
#define put_user(x, to) (*(to) = (x), 0)
void pagefault_disable(void);
void pagefault_enable(void);

struct slate {
	spinlock_t lock;
	int word;
};

int slate_read(struct slate *s, int __user *from)
{
	int err;

	spin_lock(&s->lock);
	err = get_user(s->word, from); /* expect: sleep-in-atomic */
	spin_unlock(&s->lock);
	return err;
}

int slate_peek(struct slate *s, int __user *from)
{
	int err;

	spin_lock(&s->lock);
	pagefault_disable();
	err = get_user(s->word, from);
	pagefault_enable();
	spin_unlock(&s->lock);
	return err;
}

static int slate_store(struct slate *s, int __user *to)
{
	int err;

	spin_lock(&s->lock);
	err = put_user(s->word, to);
	spin_unlock(&s->lock);
	return err;
}

int slate_poke(struct slate *s, int __user *to)
{
	int err;

	pagefault_disable();
	err = slate_store(s, to);
	pagefault_enable();
	return err;
}

/* Its name promises what its code does not do. */
int slate_store_inatomic(struct slate *s, int __user *to)
{
	int err;

	preempt_disable();
	err = put_user(s->word, to); /* expect: sleep-in-atomic */
	preempt_enable();
	return err;
}

void slate_nap(struct slate *s)
{
	spin_lock(&s->lock);
	pagefault_disable();
	msleep(1); /* expect: sleep-in-atomic */
	pagefault_enable();
	spin_unlock(&s->lock);
}
