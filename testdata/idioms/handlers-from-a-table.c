/* A table gives the handler that is registered, and has another entry in each arm of an `#if`. */
#include "kernel.h"

struct bell_line {
	irqreturn_t (*ring)(int irq, void *bell);
	irqreturn_t (*answer)(int irq, void *bell);
};

static irqreturn_t ring_briefly(int irq, void *bell)
{
	return IRQ_HANDLED;
}

static irqreturn_t ring_at_length(int irq, void *bell)
{
	msleep(1); /* expect: sleep-in-atomic */
	return IRQ_HANDLED;
}

static irqreturn_t ring_for_ever(int irq, void *bell)
{
	msleep(1);
	return IRQ_HANDLED;
}

static irqreturn_t answer_slowly(int irq, void *bell)
{
	msleep(1);
	return IRQ_HANDLED;
}

static const struct bell_line lines[] = {
	{
#ifdef CONFIG_BELL_BRIEF
		.ring = ring_briefly,
#else
		.ring = ring_at_length,
#endif
#if 0
		.ring = ring_for_ever,
#endif
		.answer = answer_slowly,
	},
};

int bell_connect(int irq, void *bell)
{
	return request_threaded_irq(irq, lines[0].ring, lines[0].answer, 0, "bell", bell);
}
