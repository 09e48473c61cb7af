/* One filling of a slot only locks. That shows what the slot is for, whichever lock another filling takes. */
#include <pthread.h>

struct channel {
	void (*begin)(struct channel *);
	void (*end)(struct channel *);
	void *data;
};

struct pipe_data { pthread_mutex_t lock; };
struct fan_data { pthread_mutex_t lock; int round; };

static void pipe_begin(struct channel *channel)
{
	struct pipe_data *data = channel->data;

	pthread_mutex_lock(&data->lock);
}

static void pipe_end(struct channel *channel)
{
	struct pipe_data *data = channel->data;

	pthread_mutex_unlock(&data->lock);
}

static void fan_begin(struct channel *channel)
{
	struct fan_data *data = channel->data;

	pthread_mutex_lock(&data->lock);
	data->round++;
}

static void fan_end(struct channel *channel)
{
	struct fan_data *data = channel->data;

	data->round++;
	pthread_mutex_unlock(&data->lock);
}

void pipe_open(struct channel *channel)
{
	channel->begin = pipe_begin;
	channel->end = pipe_end;
}

void fan_open(struct channel *channel)
{
	channel->begin = fan_begin;
	channel->end = fan_end;
}

void channel_begin(struct channel *channel)
{
	channel->begin(channel);
}

void channel_end(struct channel *channel)
{
	channel->end(channel);
}
