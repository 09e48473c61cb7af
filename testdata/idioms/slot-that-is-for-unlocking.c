/* One target of a slot does nothing but unlock, which shows what the slot is for. */
#include "kernel.h"

struct vault {
	struct mutex lock;
	struct mutex line;
	int visits;
};

struct vault_ops {
	void (*enter)(struct vault *vault);
	void (*leave)(struct vault *vault);
	void (*count)(struct vault *vault);
};

void tell_the_guards(struct vault *vault);

static void local_enter(struct vault *vault)
{
	mutex_lock(&vault->lock);
}

static void local_leave(struct vault *vault)
{
	mutex_unlock(&vault->lock);
}

static void remote_leave(struct vault *vault)
{
	mutex_unlock(&vault->lock);
	mutex_lock(&vault->line);
	tell_the_guards(vault);
	mutex_unlock(&vault->line);
}

static void remote_count(struct vault *vault)
{
	vault->visits++;
	mutex_unlock(&vault->lock); /* expect: unbalanced-unlock */
}

const struct vault_ops local_ops = { .enter = local_enter, .leave = local_leave };
const struct vault_ops remote_ops = { .leave = remote_leave, .count = remote_count };

void vault_visit(struct vault *vault, const struct vault_ops *ops)
{
	ops->enter(vault);
	vault->visits++;
	ops->leave(vault);
}

void vault_report(struct vault *vault, const struct vault_ops *ops)
{
	ops->count(vault);
}
