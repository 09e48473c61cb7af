/* What each system has to supply. */
struct hold;
void hold_enter(struct hold *hold);
void hold_leave(struct hold *hold);
