#include "../../../include/linux/kernel.h"
#include "../include/asm/uaccess.h"

void mips_count(int *to)
{
	preempt_disable();
	__put_user(1, to);
	preempt_enable();
}
