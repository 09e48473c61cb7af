#include "kernel.h"

struct kiln;
struct kiln_ops {
	int (*load)(struct kiln *k);
	void (*begin_firing)(struct kiln *k);
	void (*end_firing)(struct kiln *k);
	void (*vent)(struct kiln *k);
};
struct kiln { const struct kiln_ops *ops; struct mutex door; struct mutex gas; struct mutex flue; int pots; int heat; };

int kiln_sort(struct kiln *k);
void burner_idle(struct kiln *k);
