#define BAIL_IF(test) do { if (test) goto failed; } while (0)
