/* Annotations stand in for callers that were not read. A body beats an annotation. */
/* expect nothing */
#include "kernel.h"

struct vault { struct mutex lock; struct mutex door; struct mutex alarm; int gold; };

void vault_in(struct vault *v) __acquires(&v->lock)
{
	v->gold--;
	mutex_lock(&v->lock);
}

void vault_shut(struct vault *v) __releases(&v->door)
{
	mutex_unlock(&v->door);
}

void vault_nap(struct vault *v) __must_hold(&v->lock)
{
	mutex_unlock(&v->lock);
	msleep(1);
	mutex_lock(&v->lock);
}

void vault_doze(struct vault *v) __releases(&v->lock) __acquires(&v->lock)
{
	mutex_unlock(&v->lock);
	mutex_lock(&v->lock);
}

void vault_count(struct vault *v)
{
	lockdep_assert_held(&v->lock);
	v->gold++;
}

static void misnamed(struct vault *v) __releases(&nowhere->lock)
{
	mutex_unlock(&v->alarm);
}

void relies_on_the_body(struct vault *v)
{
	mutex_lock(&v->alarm);
	misnamed(v);
}

void elsewhere(struct vault *v) __releases(&v->alarm);

void relies_on_a_prototype(struct vault *v)
{
	mutex_lock(&v->alarm);
	elsewhere(v);
}
