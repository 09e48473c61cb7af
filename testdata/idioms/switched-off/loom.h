/* Only an edit turns these on. */
#undef LOOM_TRACING
#undef LOOM_LOCKS_SHUTTLE

#ifdef LOOM_LOCKS_SHUTTLE
#define shuttle_begin(l) spin_lock(&(l)->fast)
#else
#define shuttle_begin(l) do { } while (0)
#endif
