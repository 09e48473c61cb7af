struct tide_listener { void (*changed)(struct tide_listener *listener); };
void tide_tell(struct tide_listener *listener);
void tide_adjust(int by);
