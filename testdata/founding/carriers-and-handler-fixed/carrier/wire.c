/* The handler reaches `carriers_sem` through `accept`. */
#include "carrier.h"

extern struct carrier wire_carrier;

static int wire_event(struct line *line, int event)
{
	struct carrier *carrier = &wire_carrier;

	switch (event) {
	case 1:
		return carrier->accept(line);
	default:
		return 0;
	}
}

static int wire_accept(struct line *line)
{
	return carrier_first() ? 0 : -ENODEV;
}

static int wire_owns_address(int address)
{
	struct line *line = line_open(wire_event, NULL);

	if (!line)
		return 0;
	return line_bind(line, address) == 0;
}

struct carrier wire_carrier = { .owns_address = wire_owns_address, .accept = wire_accept };
