/* A framework holds its own lock around its callbacks, however far from the call through the pointer it takes it. */
#include "../../kernel.h"
#include "include/linux/tide.h"

static DEFINE_MUTEX(tide_lock);
static int level;

void tide_adjust(int by)
{
	lockdep_assert_held(&tide_lock);
	level += by;
}

void tide_turn(struct tide_listener *listener)
{
	mutex_lock(&tide_lock);
	tide_tell(listener);
	mutex_unlock(&tide_lock);
}
