/* A lock may be held, or not be needed, though no call on the way is seen to take it. */
#include "kernel.h"

struct ww_mutex { int owner; };
struct ww_acquire_ctx { int stamp; };
int ww_mutex_lock(struct ww_mutex *lock, struct ww_acquire_ctx *context);
void ww_mutex_unlock(struct ww_mutex *lock);
int kref_put_lock(struct kref *ref, void (*release)(struct kref *ref), spinlock_t *lock);
void chalk_up(int what);

/* A transaction keeps the locks that its callees take. */
struct plot { struct ww_mutex lock; struct work_struct sow, trample; int seeds; };
struct deal { struct ww_acquire_ctx context; struct plot *contended, *kept, *spare; };

static void deal_add(struct deal *d, struct plot *p)
{
	if (d->contended && !ww_mutex_lock(&d->contended->lock, &d->context))
		d->kept = d->contended;
	if (d->kept != p)
		ww_mutex_lock(&p->lock, &d->context);
	if (d->spare)
		ww_mutex_unlock(&d->spare->lock);
}

static int deal_prepare(struct deal *d, struct plot *p)
{
	deal_add(d, p);
	if (p->seeds < 0) {
		ww_mutex_unlock(&p->lock);
		return -1;
	}
	return 0;
}

static void seed(struct plot *p)
{
	lockdep_assert_held(&p->lock);
	p->seeds++;
}

static void sow(struct work_struct *work)
{
	struct plot *p = container_of(work, struct plot, sow);
	struct deal d = { .contended = p };

	if (!deal_prepare(&d, p))
		seed(p);
}

static void trample(struct work_struct *work)
{
	seed(container_of(work, struct plot, trample));	/* expect: missing-lock */
}

/* The last put takes the lock for the release function, and a test may excuse a caller. */
struct shed { spinlock_t lock; struct kref ref; struct work_struct leave, sweep, raid; int is_open, tools; };

static void release(struct kref *ref)
{
	struct shed *s = container_of(ref, struct shed, ref);

	lockdep_assert_held(&s->lock);
	spin_unlock(&s->lock);
}

static void leave(struct work_struct *work)
{
	struct shed *s = container_of(work, struct shed, leave);

	kref_put_lock(&s->ref, release, &s->lock);
}

static void tidy(struct shed *s)
{
	if (s->is_open)
		lockdep_assert_held(&s->lock);
	chalk_up(s->tools);
}

static void take(struct shed *s)
{
	if (s->is_open) {
		lockdep_assert_held(&s->lock);
		chalk_up(s->tools);
	}
}

static void sweep(struct work_struct *work)
{
	tidy(container_of(work, struct shed, sweep));	/* expect-note: missing-lock */
}

static void raid(struct work_struct *work)
{
	take(container_of(work, struct shed, raid));	/* expect: missing-lock */
}

/* A guard may keep members of its own. */
#define DEFINE_LOCK_GUARD_1(...)
struct pass { int flags; };

static spinlock_t *shed_enter(struct shed *s, struct pass *pass)
{
	spin_lock(&s->lock);
	return &s->lock;
}

DEFINE_LOCK_GUARD_1(shed, struct shed, _T->held = shed_enter(_T->lock, &_T->pass), spin_unlock(&_T->lock->lock),
		    spinlock_t *held; struct pass pass)

static void visit(struct work_struct *work)
{
	struct shed *s = container_of(work, struct shed, raid);

	guard(shed)(s);
	take(s);
}

void farm_init(struct plot *p, struct shed *s)
{
	INIT_WORK(&p->sow, sow);
	INIT_WORK(&p->trample, trample);
	INIT_WORK(&s->leave, leave);
	INIT_WORK(&s->sweep, sweep);
	INIT_WORK(&s->raid, raid);
	INIT_WORK(&s->raid, visit);
}
