#include "kernel.h"

struct region { struct mutex lock; struct mutex map_lock; int pages; };

int region_pin(struct region *r);
int region_fault(struct region *r);
int region_remap(struct region *r);
