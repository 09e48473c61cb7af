/* Whoever uses this may have turned page faults off. */
#include "kernel.h"

static inline void word_publish(void __user *to, int value)
{
	preempt_disable();
	copy_to_user(to, &value, sizeof(value)); /* expect-note: sleep-in-atomic */
	preempt_enable();
}

static inline void word_tell(void __user *to, int value)
{
	preempt_disable();
	copy_to_user(to, &value, sizeof(value)); /* expect: sleep-in-atomic */
	preempt_enable();
}
