/* One name as it lies in Redis, and whether its header, records and index agree. */
#pragma once

#include <hiredis/hiredis.h>
#include <stdint.h>

enum {
    STORED_INSTANCE_SIZE = 16,
    STORED_MOST_RECORDS = 2048,
};

enum record_state {
    RECORD_HELD = 1,
    RECORD_WAITING,
    RECORD_OFFERED,
    RECORD_NOTICE,
};

struct stored_record {
    enum record_state state;
    int id; /* 0 for a notice */
    int instance;
    int64_t ticket, expires_ms, permits;
    int64_t order; /* a fence, or a place in the queue */
};

struct stored {
    struct stored_record records[STORED_MOST_RECORDS];
    size_t count;
    int64_t in_state[RECORD_NOTICE + 1];
    int64_t used;
};

/* Takes the bucket's HGETALL and ZRANGE. Returns what is inconsistent in them, or NULL. */
const char *stored_read(struct stored *stored, const char *name, const redisReply *fields,
                        const redisReply *index);

const struct stored_record *stored_find(const struct stored *stored, int id);
