#include "../port.h"

void port_lock(void *mutex) {}
void port_unlock(void *mutex) {}
