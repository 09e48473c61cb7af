/* The bug needs one answer to an #if. A callee takes the lock under either answer. */
#include "kernel.h"

static DEFINE_MUTEX(gate);
void log_entry(void);

static void pass_gate(void)
{
#ifdef CONFIG_WIDE
	log_entry();
#endif
	mutex_lock(&gate);
	mutex_unlock(&gate);
}

void walk_up(void)
{
	pass_gate();
}

void come_in(void)
{
	mutex_lock(&gate);
#ifndef CONFIG_WIDE
	walk_up();	/* expect: double-lock */
#endif
	mutex_unlock(&gate);
}
