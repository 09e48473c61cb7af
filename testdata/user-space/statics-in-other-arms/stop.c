/* expect nothing */
void bell_stop(void);
void horn_stop(void);

void stop_all(void)
{
	bell_stop();
	horn_stop();
}
