/* The forms that skip the check of the address can fault all the same. */
#include "kernel.h"

int __get_user(int value, int __user *from);
int __put_user(int value, int __user *to);
void pagefault_disable(void);
void pagefault_enable(void);

int peek(int __user *slot)
{
	int value = 0;

	preempt_disable();
	__get_user(value, slot); /* expect: sleep-in-atomic */
	preempt_enable();
	return value;
}

void poke(int __user *slot)
{
	preempt_disable();
	pagefault_disable();
	__put_user(1, slot);
	pagefault_enable();
	preempt_enable();
}
