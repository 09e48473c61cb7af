struct latch;
void latch_close(struct latch *latch);
void latch_open(struct latch *latch);
void port_halt(void);
