#include "../../../include/linux/kernel.h"
#include "../include/asm/uaccess.h"

void arm_count(int *to)
{
	preempt_disable();
	__put_user(1, to); /* expect: sleep-in-atomic */
	preempt_enable();
}
