/* Each kind of lock in the Linux pack, leaked on one branch and released on the other. */
#include "kernel.h"

#define LEAVE_IF(test) if (test) return

struct all {
	struct rt_mutex rt;
	struct rw_semaphore rwsem;
	struct srcu_struct srcu;
	struct xarray array;
	raw_spinlock_t raw;
	rwlock_t rw;
	seqlock_t seq;
	local_lock_t local;
	unsigned long bits;
	int busy;
};

void rt(struct all *a)
{
	rt_mutex_lock(&a->rt);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	rt_mutex_unlock(&a->rt);
}

void rwsem(struct all *a)
{
	down_read(&a->rwsem);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	up_read(&a->rwsem);
}

void srcu(struct all *a)
{
	int index = srcu_read_lock(&a->srcu);

	LEAVE_IF(a->busy);	/* expect: lock-leak */
	srcu_read_unlock(&a->srcu, index);
}

void array(struct all *a)
{
	xa_lock(&a->array);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	xa_unlock(&a->array);
}

void raw(struct all *a)
{
	raw_spin_lock(&a->raw);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	raw_spin_unlock(&a->raw);
}

void rw(struct all *a)
{
	write_lock(&a->rw);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	write_unlock(&a->rw);
}

void seq(struct all *a)
{
	write_seqlock(&a->seq);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	write_sequnlock(&a->seq);
}

void local(struct all *a)
{
	local_lock(&a->local);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	local_unlock(&a->local);
}

void bit(struct all *a)
{
	bit_spin_lock(0, &a->bits);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	bit_spin_unlock(0, &a->bits);
}

void socket(struct sock *sk, struct all *a)
{
	lock_sock(sk);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	release_sock(sk);
}

void rtnl(struct all *a)
{
	rtnl_lock();
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	rtnl_unlock();
}

void rcu(struct all *a)
{
	rcu_read_lock();
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	rcu_read_unlock();
}

void interrupts(struct all *a)
{
	unsigned long flags;

	local_irq_save(flags);
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	local_irq_restore(flags);
}

void bottom_halves(struct all *a)
{
	local_bh_disable();
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	local_bh_enable();
}

void preemption(struct all *a)
{
	preempt_disable();
	LEAVE_IF(a->busy);	/* expect: lock-leak */
	preempt_enable();
}

void fixed(struct all *a)
{
	LEAVE_IF(a->busy);
	rt_mutex_lock(&a->rt);
	rt_mutex_unlock(&a->rt);
}
