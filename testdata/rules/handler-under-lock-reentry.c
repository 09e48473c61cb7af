/* A framework lets the client's callback use the driver's own operations. */
#include "kernel.h"

struct dma_async_tx_descriptor { int (*tx_submit)(struct dma_async_tx_descriptor *); void *chan; };
struct belt { spinlock_t lock; spinlock_t tally_lock; int queued, tally; struct dma_async_tx_descriptor job; };

void dmaengine_desc_get_callback_invoke(struct dma_async_tx_descriptor *job, const void *result);

static int belt_submit(struct dma_async_tx_descriptor *job)
{
	struct belt *b = job->chan;

	spin_lock(&b->lock);
	b->queued++;
	spin_unlock(&b->lock);
	return 0;
}

void belt_prepare(struct belt *b)
{
	b->job.tx_submit = belt_submit;
}

static void belt_tell(struct belt *b)
{
	dmaengine_desc_get_callback_invoke(&b->job, 0);
}

static void belt_tell_unlocked(struct belt *b)
{
	spin_unlock(&b->lock);
	dmaengine_desc_get_callback_invoke(&b->job, 0);
	spin_lock(&b->lock);
}

void belt_finish(struct belt *b)
{
	spin_lock(&b->lock);
	b->queued--;
	belt_tell(b); /* expect: handler-under-lock */
	spin_unlock(&b->lock);
}

void belt_finish_politely(struct belt *b)
{
	spin_lock(&b->lock);
	b->queued--;
	belt_tell_unlocked(b);
	spin_unlock(&b->lock);
}

void belt_count(struct belt *b)
{
	spin_lock(&b->tally_lock);
	b->tally++;
	dmaengine_desc_get_callback_invoke(&b->job, 0);
	spin_unlock(&b->tally_lock);
}
