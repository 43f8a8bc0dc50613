/* The durable redis-server child that the service runs when it is given no Redis. */
#pragma once

#include "base/buffer.h"

struct private_redis;

/*
 * Takes the folder, making it if need be, and starts the server without waiting for it to load.
 * Whenever it dies it is started again from the event loop. Returns NULL with a message in `error`
 * if the folder is in use or unusable, or redis-server is not installed.
 */
struct private_redis *private_redis_start(const char *data_dir, struct buffer *error);

/* Its unix:// URL, valid until it is stopped. */
const char *private_redis_url(const struct private_redis *redis);

/* Stops the server, waits for it, and gives the folder up. Accepts NULL. */
void private_redis_stop(struct private_redis *redis);
