/*
 * Answers to releases that have handed a long, fast-moving queue on. Nobody in the queue needs
 * them, so they wait until the next release has left for Redis, or a millisecond or so, and are
 * sent while Redis works.
 */
#pragma once

#include "store/internal.h"
#include "store/leases.h"

void receipts_init(struct store *store);

/* `done` will be told that all went well. */
void receipts_hold(struct store *store, store_done_cb *done, void *context);

/* Sends them once the calls at hand have left. */
void receipts_send_soon(struct store *store);
void receipts_send(struct store *store);
