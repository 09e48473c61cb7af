/* Of an operation's several targets, one retakes its caller's lock. */
#include "kernel.h"

struct ferry;
struct ferry_ops { void (*dock)(struct ferry *f); void (*sail)(struct ferry *f); };
struct ferry { const struct ferry_ops *ops; struct mutex lock; };
extern const struct ferry_ops diesel, cable;
static DEFINE_MUTEX(harbour);

void berth(struct ferry *f)
{
	mutex_lock(&harbour);
	f->ops->dock(f);	/* expect: double-lock */
	mutex_unlock(&harbour);
}

void cross(struct ferry *f)
{
	mutex_lock(&f->lock);
	f->ops->sail(f);	/* expect: double-lock */
	mutex_unlock(&f->lock);
}

static void sail_alone(struct ferry *f)
{
	mutex_lock(&f->lock);
	mutex_unlock(&f->lock);
}

static void idle(struct ferry *f) {}
void dock_in_turn(struct ferry *f);

const struct ferry_ops diesel = { .dock = dock_in_turn, .sail = sail_alone };
const struct ferry_ops cable = { .dock = idle, .sail = idle };

void dock_in_turn(struct ferry *f)
{
	mutex_lock(&harbour);
	mutex_unlock(&harbour);
}
