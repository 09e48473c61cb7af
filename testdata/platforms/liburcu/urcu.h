#define rcu_dereference(pointer) (pointer)
void synchronize_rcu(void);
void rcu_read_lock(void);
void rcu_read_unlock(void);
