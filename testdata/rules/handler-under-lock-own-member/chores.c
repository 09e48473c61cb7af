#include "chores.h"

void chore_init(struct chore *c, void (*run)(struct chore *c))
{
	c->run = run;
}

void chore_run(struct chore *c)
{
	c->run(c);
}
