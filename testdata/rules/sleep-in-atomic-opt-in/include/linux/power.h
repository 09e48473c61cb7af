struct dev_pm_info { int irq_safe, no_callbacks; };
struct clk_ops { int (*enable)(void *hw); void (*disable)(void *hw); };

void power_up(struct dev_pm_info *power);
void power_allow_atomic(struct dev_pm_info *power);
void power_down(struct dev_pm_info *power);
