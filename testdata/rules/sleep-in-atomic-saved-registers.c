/* Where the vector registers are saved, their section leaves preemption on. */
/* expect nothing */
#include "kernel.h"

void _kernel_fpu_begin(long *state);
void _kernel_fpu_end(long *state);
#define kernel_fpu_begin(state) _kernel_fpu_begin(state)
#define kernel_fpu_end(state) _kernel_fpu_end(state)

void crunch(long *state)
{
	kernel_fpu_begin(state);
	msleep(1);
	kernel_fpu_end(state);
}
