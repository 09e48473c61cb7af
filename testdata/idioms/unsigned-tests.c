/* What the type of a number says about its tests. */
#include "kernel.h"

typedef unsigned long long stride_t;
struct lane { struct list_head node; int width; };
static DEFINE_MUTEX(lane_lock);
static LIST_HEAD(lanes);
void lane_paint(void);

void lane_mark(unsigned int count)
{
	if (count > 0)
		mutex_lock(&lane_lock);
	lane_paint();
	if (count)
		mutex_unlock(&lane_lock);
}

void lane_shift(int offset)
{
	if (offset > 0)
		mutex_lock(&lane_lock);
	lane_paint();
	if (offset)
		mutex_unlock(&lane_lock); /* expect: unbalanced-unlock */
}

void lane_open(struct lane *lane)
{
	mutex_lock(&lane_lock);
	list_add_tail(&lane->node, &lanes);
	mutex_unlock(&lane_lock);
}

void lane_close(struct lane *lane)
{
	mutex_lock(&lane_lock);
	list_del(&lane->node);
	mutex_unlock(&lane_lock);
	kfree(lane);
}

static struct lane *lane_find(int width)
{
	struct lane *lane;

	list_for_each_entry(lane, &lanes, node)
		if (lane->width == width)
			return lane;
	return NULL;
}

/* A cast to the type that it has loses nothing. */
static int is_too_long(unsigned long long *wanted, stride_t *fitted)
{
	unsigned long long stride = *wanted;

	if ((stride_t)stride != stride)
		return 1;
	*fitted = stride;
	return 0;
}

int lane_fit(unsigned long long *wanted)
{
	stride_t fitted;
	struct lane *lane;

	mutex_lock(&lane_lock);
	lane = lane_find(1);
	mutex_unlock(&lane_lock);
	if (!lane)
		return 0;
	return is_too_long(wanted, &fitted) ? lane->width : 0;
}

int lane_squeeze(unsigned long long *wanted)
{
	unsigned long long stride = *wanted;
	struct lane *lane;

	mutex_lock(&lane_lock);
	lane = lane_find(1);
	mutex_unlock(&lane_lock);
	if (!lane)
		return 0;
	return (unsigned short)stride != stride ? lane->width : 0; /* expect: use-after-unlock */
}
