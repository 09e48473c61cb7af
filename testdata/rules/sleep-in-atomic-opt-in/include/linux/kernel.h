/* This makes the folder a kernel, whose headers all drivers share. */
void msleep(unsigned int milliseconds);
void udelay(unsigned long microseconds);
