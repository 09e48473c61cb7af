void *grow(void *block);
void *tallied_grow(void *block);
#define grow(block) tallied_grow(block)
