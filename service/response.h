/* Handing a route's reply to libmicrohttpd, whole or as a stream. */
#pragma once

#include "service/exchange.h"

#define RESPONSE_TOO_MANY_BODIES "Too many large bodies are on their way at once."

extern const struct transport response_transport;

/* Queues the exchange's response if it has one. libmicrohttpd 1.x takes it only in the handler. */
void response_offer(struct exchange *exchange);

/* The connection has finished with the exchange. */
void response_end(struct exchange *exchange);
