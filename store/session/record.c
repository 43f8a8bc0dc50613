#include "store/session/record.h"

#include "base/text.h"
#include "store/redis/pack.h"

struct call *record_call(struct store *store, struct script *script, const struct digest *key)
{
    struct buffer name = {0};
    buffer_add_text(&name, store->settings->redis.key_prefix);
    buffer_add_text(&name, ":session:");
    text_to_hex(buffer_extend(&name, 2 * sizeof key->bytes), key->bytes, sizeof key->bytes);
    struct call *call = call_new(script, redis_slot_of(store_redis(store), buffer_slice(&name)));
    call_add_key(call, buffer_slice(&name));
    buffer_free(&name);
    return call;
}

void record_add_attributes(struct call *call, const struct attribute *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (attributes[i].value.size) {
            call_add(call, attributes[i].name);
            call_add(call, attributes[i].value);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!attributes[i].value.size) {
            call_add(call, attributes[i].name);
        }
    }
}

void record_render_with(struct buffer *out, struct slice object, const struct attribute *attributes,
                        size_t count)
{
    size_t first_member_at = out->size + 1;
    buffer_add(out, slice_make(object.bytes, object.size - 1));
    for (size_t i = 0; i < count; i++) {
        if (attributes[i].value.size) {
            buffer_add_text(out, out->size > first_member_at ? "," : "");
            buffer_add(out, attributes[i].name);
            buffer_add_char(out, ':');
            buffer_add(out, attributes[i].value);
        }
    }
    buffer_add_char(out, '}');
}

void record_render(struct buffer *out, const struct attribute *attributes, size_t count)
{
    record_render_with(out, slice_of("{}"), attributes, count);
}

void record_encode(struct buffer *out, const struct session *session, enum session_state state,
                   const struct tag *tag)
{
    struct slice tag_bytes = slice_make(tag->bytes, TAG_SIZE);
    pack_byte(out, 0); /* the script fills in the format */
    pack_byte(out, state);
    pack_number(out, session->ttl_ms);
    pack_number(out, session->max_age_ms);
    pack_number(out, session->created_at_ms);
    buffer_add(out, tag_bytes); /* the random part of the version */
    pack_number(out, 1);        /* its stamp */
    pack_number(out, 0);        /* bytes */
    pack_number(out, 0);        /* attributes */
    buffer_add(out, tag_bytes);
    pack_text(out, session->principal);
}

struct record record_decode(struct slice packed)
{
    struct record record = {0};
    struct session *session = &record.session;
    unpack_bytes(&packed, 2);
    session->expires_in_ms = session->ttl_ms = unpack_number(&packed);
    session->max_age_ms = unpack_number(&packed);
    session->created_at_ms = unpack_number(&packed);
    session->version = unpack_bytes(&packed, SESSION_VERSION_SIZE);
    unpack_number(&packed);
    unpack_number(&packed);
    struct slice tag = unpack_bytes(&packed, TAG_SIZE);
    slice_keep(&tag, &(char *){record.tag.bytes});
    session->principal = unpack_text(&packed);
    session->data = packed;
    return record;
}

struct slice record_word(const struct call_result *result)
{
    bool is_word = result->reply && result->reply->type == REDIS_REPLY_STATUS;
    return is_word ? reply_text(result->reply) : (struct slice){0};
}

struct status record_read(const struct call_result *result, struct record *record)
{
    const redisReply *reply = result->reply;
    *record = (struct record){0};
    if (record_word(result).bytes) {
        return (struct status){outcome_named(record_word(result)), NULL};
    }
    if (reply_count(reply)) {
        *record = record_decode(reply_text_at(reply, 0));
        record->session.expires_in_ms = reply_integer_at(reply, 1);
        if (reply_count(reply) > 2) {
            record->session.data = reply_text_at(reply, 2);
        }
    } else if (reply) {
        *record = record_decode(reply_text(reply));
    }
    return result->status;
}
