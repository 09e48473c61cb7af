#include "kernel.h"

struct line;
typedef int (*line_handler)(struct line *line, int event);

struct line { struct mutex event_lock; line_handler on_event; void *context; int address; };

struct line *line_open_as(line_handler on_event, void *context, const char *owner);
#define line_open(on_event, context) line_open_as(on_event, context, __FILE__)
int line_bind(struct line *line, int address);
