/* Enough of the kernel's API for a compiler to accept the fixtures. Nothing here is meant to run. */
#ifndef FIXTURE_KERNEL_H
#define FIXTURE_KERNEL_H

typedef _Bool bool;
typedef unsigned long size_t;
typedef long ssize_t;
typedef long long loff_t;
typedef unsigned int gfp_t;
enum { false, true };

#define NULL ((void *)0)
#define EINTR 4
#define EIO 5
#define ENOMEM 12
#define EBUSY 16
#define ENODEV 19
#define EINVAL 22
#define GFP_ATOMIC 0x1u
#define GFP_KERNEL 0x2u
#define SINGLE_DEPTH_NESTING 1

#define __init
#define __iomem
#define __rcu
#define __user
#define __acquires(lock)
#define __releases(lock)
#define __must_hold(lock)
#define fallthrough __attribute__((fallthrough))
#define EXPORT_SYMBOL(name) extern typeof(name) name
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(inner, type, member) ((type *)((char *)(inner) - __builtin_offsetof(type, member)))
#define likely(test) (test)
#define unlikely(test) (test)
#define READ_ONCE(place) (place)
#define WRITE_ONCE(place, value) ((place) = (value))
#define cmpxchg(address, from, to) __sync_val_compare_and_swap(address, from, to)

void BUG(void);
void panic(const char *why, ...);
bool WARN_ON(bool test);
void *ERR_PTR(long error);
long PTR_ERR(const void *pointer);
bool IS_ERR(const void *pointer);
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
void *kmalloc(size_t size, gfp_t flags);
void *kzalloc(size_t size, gfp_t flags);
void *kcalloc(size_t count, size_t size, gfp_t flags);
void kfree(const void *object);
unsigned long copy_to_user(void __user *to, const void *from, size_t size);
unsigned int readl(const void __iomem *address);
void writel(unsigned int value, void __iomem *address);
void msleep(unsigned int milliseconds);
void udelay(unsigned long microseconds);

/* Locks */
struct mutex { long word; };
struct rt_mutex { long word; };
struct rw_semaphore { long word; };
struct semaphore { long word; };
struct srcu_struct { long word; };
typedef struct { int word; } spinlock_t;
typedef struct { int word; } raw_spinlock_t;
typedef struct { int word; } rwlock_t;
typedef struct { int word; } seqlock_t;
typedef struct { int word; } local_lock_t;
struct xarray { spinlock_t xa_lock; };

#define DEFINE_MUTEX(name) struct mutex name
#define DEFINE_SPINLOCK(name) spinlock_t name
#define DECLARE_RWSEM(name) struct rw_semaphore name

void mutex_init(struct mutex *lock);
void mutex_destroy(struct mutex *lock);
void mutex_lock(struct mutex *lock);
void mutex_lock_nested(struct mutex *lock, int subclass);
int mutex_lock_interruptible(struct mutex *lock);
int mutex_lock_killable(struct mutex *lock);
int mutex_trylock(struct mutex *lock);
void mutex_unlock(struct mutex *lock);
void rt_mutex_lock(struct rt_mutex *lock);
void rt_mutex_unlock(struct rt_mutex *lock);
void spin_lock_init(spinlock_t *lock);
void spin_lock(spinlock_t *lock);
void spin_lock_nested(spinlock_t *lock, int subclass);
void spin_lock_bh(spinlock_t *lock);
void spin_lock_irq(spinlock_t *lock);
void spin_lock_irqsave(spinlock_t *lock, unsigned long flags);
int spin_trylock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);
void spin_unlock_bh(spinlock_t *lock);
void spin_unlock_irq(spinlock_t *lock);
void spin_unlock_irqrestore(spinlock_t *lock, unsigned long flags);
int cond_resched_lock(spinlock_t *lock);
void raw_spin_lock(raw_spinlock_t *lock);
void raw_spin_unlock(raw_spinlock_t *lock);
#define DECLARE_BITMAP(name, bits) unsigned long name[1]
void set_bit(int bit, unsigned long *word);
bool test_bit(int bit, const unsigned long *word);
void bit_spin_lock(int bit, unsigned long *word);
void bit_spin_unlock(int bit, unsigned long *word);
void read_lock(rwlock_t *lock);
void read_lock_bh(rwlock_t *lock);
void read_unlock(rwlock_t *lock);
void read_unlock_bh(rwlock_t *lock);
void write_lock(rwlock_t *lock);
void write_unlock(rwlock_t *lock);
void write_seqlock(seqlock_t *lock);
void write_sequnlock(seqlock_t *lock);
void local_lock(local_lock_t *lock);
void local_unlock(local_lock_t *lock);
void down_read(struct rw_semaphore *lock);
void up_read(struct rw_semaphore *lock);
void down_write(struct rw_semaphore *lock);
void up_write(struct rw_semaphore *lock);
void downgrade_write(struct rw_semaphore *lock);
void down(struct semaphore *lock);
int down_trylock(struct semaphore *lock);
void up(struct semaphore *lock);
void xa_lock(struct xarray *array);
void xa_unlock(struct xarray *array);
int __xa_insert(struct xarray *array, unsigned long index, void *entry, gfp_t flags);
void rcu_read_lock(void);
void rcu_read_unlock(void);
void synchronize_rcu(void);
int srcu_read_lock(struct srcu_struct *domain);
void srcu_read_unlock(struct srcu_struct *domain, int index);
void local_irq_save(unsigned long flags);
void local_irq_restore(unsigned long flags);
void local_irq_disable(void);
void local_irq_enable(void);
void local_bh_disable(void);
void local_bh_enable(void);
void preempt_disable(void);
void preempt_enable(void);
void lockdep_assert_held(const void *lock);
#define rcu_dereference(pointer) (pointer)

/* Guards */
void fixture_guard(const void *lock);
#define guard(kind) fixture_guard
#define scoped_guard(kind, ...) for (int once_ = 1; once_; once_ = 0)
#define scoped_cond_guard(kind, failure, lock) if (!(lock)) { failure; } else scoped_guard(kind)
#define DEFINE_GUARD(kind, type, enter, leave) \
	static inline void fixture_guard_##kind(type _T) { enter; leave; }

/* Counters */
typedef struct { int count; } atomic_t;
typedef struct { int count; } refcount_t;
struct kref { refcount_t refcount; };

int atomic_dec_and_lock(atomic_t *counter, spinlock_t *lock);
bool refcount_dec_and_mutex_lock(refcount_t *counter, struct mutex *lock);
void kref_get(struct kref *counter);
int kref_get_unless_zero(struct kref *counter);
int kref_put(struct kref *counter, void (*release)(struct kref *counter));

/* Lists */
struct list_head { struct list_head *next, *prev; };

#define LIST_HEAD(name) struct list_head name
#define list_first_entry(head, type, member) container_of((head)->next, type, member)
#define list_for_each_entry(at, head, member) \
	for (at = list_first_entry(head, typeof(*at), member); &at->member != (head); \
	     at = list_first_entry(&at->member, typeof(*at), member))
#define list_for_each_entry_rcu(at, head, member) list_for_each_entry(at, head, member)
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < 4; (cpu)++)
void list_add_tail(struct list_head *item, struct list_head *head);
void list_del(struct list_head *item);
bool list_empty(const struct list_head *head);

/* Code that runs later, or elsewhere */
struct work_struct { long word; };
struct timer_list { long word; };
struct tasklet_struct { long word; };
struct napi_struct { long word; };
struct rcu_head { long word; };
struct task_struct;
struct net_device;
typedef enum { IRQ_NONE, IRQ_HANDLED, IRQ_WAKE_THREAD } irqreturn_t;
typedef irqreturn_t (*irq_handler_t)(int irq, void *data);

void INIT_WORK(struct work_struct *work, void (*run)(struct work_struct *work));
bool schedule_work(struct work_struct *work);
bool cancel_work(struct work_struct *work);
bool cancel_work_sync(struct work_struct *work);
bool flush_work(struct work_struct *work);
void timer_setup(struct timer_list *timer, void (*run)(struct timer_list *timer), unsigned int flags);
int del_timer(struct timer_list *timer);
int del_timer_sync(struct timer_list *timer);
void tasklet_setup(struct tasklet_struct *tasklet, void (*run)(struct tasklet_struct *tasklet));
void netif_napi_add(struct net_device *dev, struct napi_struct *napi, int (*poll)(struct napi_struct *, int));
void call_rcu(struct rcu_head *head, void (*run)(struct rcu_head *head));
int request_irq(int irq, irq_handler_t handler, unsigned long flags, const char *name, void *data);
int request_threaded_irq(int irq, irq_handler_t handler, irq_handler_t thread, unsigned long flags,
			 const char *name, void *data);
void free_irq(int irq, void *data);
struct task_struct *kthread_run(int (*run)(void *data), void *data, const char *name, ...);
int kthread_stop(struct task_struct *task);
bool kthread_should_stop(void);

/* Devices, files and the network */
struct device { void *driver_data; };
struct device_attribute { ssize_t (*show)(struct device *dev, struct device_attribute *attr, char *page); };
struct seq_file { void *private; };
struct seq_operations {
	void *(*start)(struct seq_file *file, loff_t *position);
	void (*stop)(struct seq_file *file, void *item);
};
struct shrinker { unsigned long (*scan_objects)(struct shrinker *s); };
struct file_operations { int (*mmap)(void *file); };
struct sock { long sk_lock; };

#define DEVICE_ATTR_RO(name) struct device_attribute dev_attr_##name = { name##_show }
void *dev_get_drvdata(const struct device *dev);
void device_remove_file(struct device *dev, const struct device_attribute *attr);
void lock_sock(struct sock *sk);
void release_sock(struct sock *sk);
void rtnl_lock(void);
void rtnl_unlock(void);
int register_netdev(struct net_device *dev);
int register_netdevice(struct net_device *dev);

#endif
