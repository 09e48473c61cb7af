/* An unlocked change counts only for a caller whose arguments lead to it. */
#include "kernel.h"

struct pen { spinlock_t lock; struct list_head sheep; struct list_head goats; struct work_struct work; };

static void herd(struct pen *p, struct list_head *animal)
{
	guard(spinlock)(&p->lock);
	list_add_tail(animal, &p->sheep);
	list_add_tail(animal + 1, &p->goats);
}

static void lure(struct pen *p, struct list_head *animal)
{
	guard(spinlock)(&p->lock);
	list_add_tail(animal, &p->sheep);
	list_add_tail(animal + 1, &p->goats);
}

static void drive(struct pen *p, struct list_head *animal)
{
	guard(spinlock)(&p->lock);
	list_add_tail(animal, &p->sheep);
	list_add_tail(animal + 1, &p->goats);
}

static void stray_sheep(struct pen *p, struct list_head *animal, int keep)
{
	if (keep)
		list_add_tail(animal, &p->sheep);
}

static void stray_goat(struct pen *p, struct list_head *animal, int keep)
{
	if (keep)
		list_add_tail(animal, &p->goats);	/* expect: missing-lock */
}

struct list_head *next_stray(void);

static void round_up(struct work_struct *work)
{
	struct pen *p = container_of(work, struct pen, work);

	stray_sheep(p, next_stray(), 0);
	stray_goat(p, next_stray(), 1);
}

void pen_init(struct pen *p)
{
	INIT_WORK(&p->work, round_up);
}
