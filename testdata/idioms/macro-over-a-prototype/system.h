#include "kernel.h"

struct hold {
	struct mutex mutex;
};

#define hold_enter(hold) mutex_lock(&(hold)->mutex)
#define hold_leave(hold) mutex_unlock(&(hold)->mutex)
