/* A sound pair. That it takes a global lock says nothing of another module's release. */
#include "kernel.h"

void *first_route(struct seq_file *file);
void forget_route(void *item);

static void *routes_start(struct seq_file *file, loff_t *position)
{
	rtnl_lock();
	return first_route(file);
}

static void routes_stop(struct seq_file *file, void *item)
{
	forget_route(item);
	rtnl_unlock();
}

const struct seq_operations routes_ops = { .start = routes_start, .stop = routes_stop };
