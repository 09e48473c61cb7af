/* This makes the folder a kernel. */
void preempt_disable(void);
void preempt_enable(void);
void might_fault(void);
