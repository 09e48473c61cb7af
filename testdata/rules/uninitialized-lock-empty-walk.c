/* An error path skips the initialisation. A clean-up that locks only for each element has none to lock for. */
#include "kernel.h"

struct rack {
	spinlock_t lock;
	struct mutex door;
	void **shelves;
	int count;
};

int rack_measure(struct rack *rack);

static void rack_empty(struct rack *rack)
{
	int i;

	for (i = 0; i < rack->count; i++) {
		spin_lock(&rack->lock);
		rack->shelves[i] = NULL;
		spin_unlock(&rack->lock);
	}
}

static void rack_shut(struct rack *rack)
{
	mutex_lock(&rack->door);
	rack->count = 0;
	mutex_unlock(&rack->door);
}

struct rack *rack_create(void)
{
	struct rack *rack = kzalloc(sizeof(*rack), GFP_KERNEL);

	if (!rack)
		return NULL;
	if (rack_measure(NULL))
		goto fail;
	spin_lock_init(&rack->lock);
	mutex_init(&rack->door);
	if (!rack_measure(rack))
		return rack;
fail:
	rack_empty(rack);
	rack_shut(rack); /* expect: uninitialized-lock */
	kfree(rack);
	return NULL;
}
