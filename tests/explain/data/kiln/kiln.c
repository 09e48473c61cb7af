/* A driver with one bug for each kind of kernel report. */
enum kiln_state { KILN_COLD, KILN_LOADED, KILN_HEATING, KILN_HOT, KILN_SEALED };

struct shed { struct mutex door_lock; int kilns; };
struct probe { int reading; };
struct kiln {
	struct shed *shed;
	struct probe *probe;
	struct mutex fire_lock;
	spinlock_t gauge_lock;
	enum kiln_state state;
	struct work_struct work;
	int heat;
};

static DEFINE_MUTEX(yard_lock);

static void kiln_heat_work(struct work_struct *work)
{
	struct kiln *k = container_of(work, struct kiln, work);

	if (cmpxchg(&k->state, KILN_HEATING, KILN_HOT) != KILN_HEATING)
		return;
	k->probe = probe_attach(k);
	if (!k->probe)
		cmpxchg(&k->state, KILN_HOT, KILN_LOADED);
}

int kiln_load(struct kiln *k)
{
	return cmpxchg(&k->state, KILN_COLD, KILN_LOADED) == KILN_COLD ? 0 : -16;
}

int kiln_light(struct kiln *k)
{
	mutex_lock(&k->fire_lock);
	if (cmpxchg(&k->state, KILN_LOADED, KILN_HEATING) == KILN_LOADED)
		schedule_work(&k->work);
	mutex_unlock(&k->fire_lock);
	return 0;
}

int kiln_seal(struct kiln *k)
{
	if (cmpxchg(&k->state, KILN_HOT, KILN_SEALED) != KILN_HOT)
		return -16;
	return k->probe->reading;
}

static void yard_count(void)
{
	mutex_lock(&yard_lock);
	mutex_unlock(&yard_lock);
}

void kiln_enrol(struct kiln *k)
{
	mutex_lock(&k->fire_lock);
	yard_count();
	mutex_unlock(&k->fire_lock);
}

static void kiln_damp(struct kiln *k)
{
	mutex_lock(&k->fire_lock);
	k->heat = 0;
	mutex_unlock(&k->fire_lock);
}

void yard_close(struct kiln *k)
{
	mutex_lock(&yard_lock);
	kiln_damp(k);
	mutex_unlock(&yard_lock);
}

void kiln_restart(struct kiln *k)
{
	mutex_lock(&k->fire_lock);
	kiln_damp(k);
	mutex_unlock(&k->fire_lock);
}

int kiln_stoke(struct kiln *k, int heat)
{
	mutex_lock(&k->fire_lock);
	if (heat > 1300)
		return -22;
	k->heat = heat;
	mutex_unlock(&k->fire_lock);
	return 0;
}

int shed_enter(struct shed *shed, int key)
{
	if (!key)
		goto out;
	mutex_lock(&shed->door_lock);
	shed->kilns++;
out:
	mutex_unlock(&shed->door_lock);
	return 0;
}

void shed_demolish(struct shed *shed)
{
	mutex_lock(&shed->door_lock);
	kfree(shed);
	mutex_unlock(&shed->door_lock);
}

static irqreturn_t kiln_gauge_irq(int irq, void *data)
{
	struct kiln *k = data;

	spin_lock(&k->gauge_lock);
	spin_unlock(&k->gauge_lock);
	return 1;
}

void kiln_gauge_work(struct work_struct *work)
{
	struct kiln *k = container_of(work, struct kiln, work);

	spin_lock(&k->gauge_lock);
	spin_unlock(&k->gauge_lock);
}

static void kiln_settle(void)
{
	msleep(20);
}

void kiln_calibrate(struct kiln *k)
{
	spin_lock_irq(&k->gauge_lock);
	kiln_settle();
	spin_unlock_irq(&k->gauge_lock);
}

int kiln_start(struct kiln *k, struct work_struct *gauge, int irq)
{
	INIT_WORK(&k->work, kiln_heat_work);
	INIT_WORK(gauge, kiln_gauge_work);
	return request_irq(irq, kiln_gauge_irq, 0, "kiln", k);
}
