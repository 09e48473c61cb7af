#include "kernel.h"

struct till { spinlock_t lock; int coins; };
int till_total(struct till *t);
