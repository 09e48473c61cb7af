/* Two drivers share one struct, and each puts its own function into the work item. Nothing says whose a crane is. */
#include "kernel.h"

struct crane { struct mutex lock; struct work_struct service; };
