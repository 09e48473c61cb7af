#include "kernel.h"

struct chore { void (*run)(struct chore *c); };
void chore_init(struct chore *c, void (*run)(struct chore *c));
void chore_run(struct chore *c);
