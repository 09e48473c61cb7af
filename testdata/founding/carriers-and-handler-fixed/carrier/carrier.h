#include "../line.h"

struct carrier {
	struct list_head node;
	int (*owns_address)(int address);
	int (*accept)(struct line *line);
};

struct carrier *carrier_for(int address);
struct carrier *carrier_first(void);
