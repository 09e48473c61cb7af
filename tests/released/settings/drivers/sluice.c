#include <board_sluice.h>

int leaks(struct sluice *s)
{
	gate_lock(&s->gate);
	if (s->level)
		return -1;
	gate_unlock(&s->gate);
	return 0;
}

int leaks_through_expansion(struct sluice *s)
{
	sluice_enter(s);
	if (s->level)
		return -1;
	gate_unlock(&s->gate);
	return 0;
}

int excused(struct sluice *s)
{
	gate_lock(&s->gate);
	if (s->level)
		return -1;
	gate_unlock(&s->gate);
	return 0;
}

int accepted(struct sluice *s)
{
	gate_lock(&s->gate);
	if (s->level)
		return -1;
	gate_unlock(&s->gate);
	return 0;
}

void sleeps_through_header(struct sluice *s)
{
	latch_lock(&s->latch);
	board_pause();
	latch_unlock(&s->latch);
}

void sleeps_through_context(struct sluice *s)
{
	latch_lock(&s->latch);
	shared_rest(s);
	latch_unlock(&s->latch);
}

void sleeps_if_asked(struct sluice *s)
{
	latch_lock(&s->latch);
	sluice_poll(s, 1);
	latch_unlock(&s->latch);
}

void only_polls(struct sluice *s)
{
	latch_lock(&s->latch);
	sluice_poll(s, 0);
	latch_unlock(&s->latch);
}

void calls_a_cancelled_entry(struct sluice *s)
{
	latch_lock(&s->latch);
	msleep(1);
	latch_unlock(&s->latch);
}

void sleeps_if_defined(struct sluice *s)
{
	latch_lock(&s->latch);
#if defined(CONFIG_SLUICE) && SLUICE_GATES == 4
	sluice_nap();
#endif
	latch_unlock(&s->latch);
}

void sleeps_unless_undefined(struct sluice *s)
{
	latch_lock(&s->latch);
#if defined(SLUICE_DEBUG) || defined(SLUICE_SIMULATOR)
	sluice_nap();
#endif
	latch_unlock(&s->latch);
}

void locks_under_its_guard(struct sluice *s)
{
	guard(gate)(&s->gate);
	gate_lock(&s->gate);
	gate_unlock(&s->gate);
}

void unlocks_twice(struct sluice *s)
{
	gate_lock(&s->gate);
	gate_unlock(&s->gate);
	gate_unlock(&s->gate);
}
