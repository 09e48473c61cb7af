struct board_mutex { int owner; };
void board_lock(struct board_mutex *lock);
void board_unlock(struct board_mutex *lock);
void eeprom_write(int address, int value);

enum { FAN_SPEED, FAN_LIMIT };
struct fan { struct board_mutex lock; int speed, limit; };

void fan_save_speed(struct fan *fan)
{
	board_lock(&fan->lock);
	eeprom_write(FAN_SPEED, fan->speed);	/* expect: eeprom-under-lock */
	board_unlock(&fan->lock);
}

static void fan_store_limit(struct fan *fan)
{
	eeprom_write(FAN_LIMIT, fan->limit);	/* expect: eeprom-under-lock */
}

void fan_set_limit(struct fan *fan, int limit)
{
	board_lock(&fan->lock);
	fan->limit = limit;
	fan_store_limit(fan);
	board_unlock(&fan->lock);
}

void fan_save_speed_politely(struct fan *fan)
{
	int speed;

	board_lock(&fan->lock);
	speed = fan->speed;
	board_unlock(&fan->lock);
	eeprom_write(FAN_SPEED, speed);
}
