/* Both arms of a choice between handlers are registered, and wrappers hide nothing, however many. */
#include "kernel.h"

static void layer6(void) { msleep(1); }
static void layer5(void) { layer6(); }
static void layer4(void) { layer5(); }
static void layer3(void) { layer4(); }
static void layer2(void) { layer3(); }
static void layer1(void) { layer2(); }

static irqreturn_t quick(int irq, void *data)
{
	return IRQ_HANDLED;
}

static irqreturn_t thorough(int irq, void *data)
{
	layer1();	/* expect: sleep-in-atomic */
	return IRQ_HANDLED;
}

int attach(int irq, bool hurried, void *data)
{
	return request_irq(irq, hurried ? quick : thorough, 0, "gauge", data);
}
