#include <pthread.h>

struct gate { pthread_mutex_t body; };

static inline void gate_shut(struct gate *g);
static inline void gate_open(struct gate *g);

#include "gate_posix.h"
