static inline void gate_shut(struct gate *g) { pthread_mutex_lock(&g->body); }
static inline void gate_open(struct gate *g) { pthread_mutex_unlock(&g->body); }
