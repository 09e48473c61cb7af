struct sluice {
	struct gate gate;
	struct latch latch;
	int level;
};

#define board_pause() sluice_nap()
