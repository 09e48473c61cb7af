#include "../port.h"

void EnterCriticalSection(void *section);
void LeaveCriticalSection(void *section);

void port_lock(void *mutex) { EnterCriticalSection(mutex); }
void port_unlock(void *mutex) { LeaveCriticalSection(mutex); }
