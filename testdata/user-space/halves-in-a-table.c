/* A thread may keep a mutex from one operation of a table to another. */
#include <pthread.h>

struct line { pthread_mutex_t lock; int words; };
struct line_ops { void (*begin)(struct line *); void (*end)(struct line *); void (*say)(struct line *); };

void wake_listeners(struct line *l);

static void line_begin(struct line *l)
{
	pthread_mutex_lock(&l->lock);
	wake_listeners(l);
}	/* expect-note: lock-leak */

static void line_end(struct line *l)
{
	if (!l->words)
		return;
	wake_listeners(l);
	pthread_mutex_unlock(&l->lock);
}

static void line_say(struct line *l)
{
	pthread_mutex_lock(&l->lock);
	if (l->words++ > 9)
		return;	/* expect: lock-leak */
	pthread_mutex_unlock(&l->lock);
}

const struct line_ops line_ops = { .begin = line_begin, .end = line_end, .say = line_say };

void pick_up(const struct line_ops *ops, struct line *l) { ops->begin(l); }
void hang_up(const struct line_ops *ops, struct line *l) { ops->end(l); }
