/* Reading hiredis replies without trusting their shape: what is missing reads as empty or 0. */
#pragma once

#include "base/slice.h"

#include <hiredis/hiredis.h>

static inline size_t reply_count(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ARRAY ? reply->elements : 0;
}

static inline const redisReply *reply_at(const redisReply *reply, size_t index)
{
    return index < reply_count(reply) ? reply->element[index] : NULL;
}

static inline struct slice reply_text(const redisReply *reply)
{
    return reply && reply->str ? slice_make(reply->str, reply->len) : (struct slice){0};
}

static inline int64_t reply_integer(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : 0;
}

static inline struct slice reply_text_at(const redisReply *reply, size_t index)
{
    return reply_text(reply_at(reply, index));
}

static inline int64_t reply_integer_at(const redisReply *reply, size_t index)
{
    return reply_integer(reply_at(reply, index));
}

static inline bool reply_is_error(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ERROR;
}
