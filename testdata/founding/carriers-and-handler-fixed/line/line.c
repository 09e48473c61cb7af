/* The handler is stored two calls away from where it is named, and runs under `event_lock`. */
#include "../line.h"

static struct line *line_alloc(line_handler on_event, void *context)
{
	struct line *line = kzalloc(sizeof(*line), GFP_KERNEL);

	if (!line)
		return NULL;
	mutex_init(&line->event_lock);
	line->on_event = on_event;
	line->context = context;
	return line;
}

struct line *line_open_as(line_handler on_event, void *context, const char *owner)
{
	return line_alloc(on_event, context);
}

int line_bind(struct line *line, int address)
{
	mutex_lock(&line->event_lock);
	line->address = address;
	mutex_unlock(&line->event_lock);
	return 0;
}

void line_incoming(struct line *line)
{
	mutex_lock(&line->event_lock);
	line->on_event(line, 1);
	mutex_unlock(&line->event_lock);
}
