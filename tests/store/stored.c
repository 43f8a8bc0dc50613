#include "tests/store/stored.h"

#include "store/lease/encoding.h"
#include "store/redis/pack.h"
#include "store/redis/reply.h"
#include "tests/support/support.h"

#include <stdlib.h>

struct reading {
    struct stored *stored;
    struct slice prefix; /* the name and a NUL */
    const redisReply *index;
    size_t entries_found, entries_missing;
};

static int compare_entry(const void *wanted, const void *element)
{
    return slice_compare(*(const struct slice *)wanted, reply_text(*(redisReply *const *)element));
}

static bool starts_with(struct slice text, struct slice prefix)
{
    return text.bytes && slice_equal(unpack_bytes(&text, prefix.size), prefix);
}

/* An entry's key is `text`, followed by `number` unless that is negative. */
static void find_entry(struct reading *reading, char kind, struct slice text, int64_t number,
                       struct slice id)
{
    if (!reading->index) {
        return;
    }
    struct buffer entry = {0};
    buffer_add(&entry, reading->prefix);
    buffer_add_char(&entry, kind);
    buffer_add(&entry, text);
    if (number >= 0) {
        pack_number(&entry, number);
    }
    buffer_add(&entry, id);
    struct slice wanted = buffer_slice(&entry);
    bool found = reading->index->elements &&
                 bsearch(&wanted, reading->index->element, reading->index->elements,
                         sizeof(redisReply *), compare_entry);
    reading->entries_found += found;
    reading->entries_missing += !found;
    buffer_free(&entry);
}

static void read_record(struct reading *reading, struct slice packed)
{
    static const struct slice none = {0};
    struct stored *stored = reading->stored;
    require(stored->count < STORED_MOST_RECORDS, "too many records");
    struct stored_record *record = &stored->records[stored->count++];
    record->state = unpack_byte(&packed);
    require(record->state >= RECORD_HELD && record->state <= RECORD_NOTICE, "an unknown state");
    unpack_byte(&packed);
    record->expires_ms = unpack_number(&packed);
    record->order = unpack_number(&packed);
    unpack_bytes(&packed, 2 * sizeof(double));
    struct slice instance = unpack_bytes(&packed, STORED_INSTANCE_SIZE);
    record->instance = instance.bytes[STORED_INSTANCE_SIZE - 1] - '0';
    record->ticket = unpack_number(&packed);
    unpack_number(&packed);
    struct slice id = unpack_text(&packed);
    int64_t number = 0;
    slice_to_integer(id, &number);
    record->id = (int)number;
    struct lease_terms terms = terms_decode(packed);
    record->permits = terms.permits;
    stored->in_state[record->state]++;

    if (record->state == RECORD_WAITING) {
        find_entry(reading, 'q', none, record->order, id);
        if (terms.permits > 1) {
            find_entry(reading, 'p', none, terms.permits, id);
        }
        return;
    }
    stored->used += record->state == RECORD_NOTICE ? 0 : terms.permits;
    find_entry(reading, 'e', none, record->expires_ms, id);
    if (record->state != RECORD_HELD) {
        find_entry(reading, 'm', instance, record->order, id);
        return;
    }
    find_entry(reading, 'f', none, record->order, id);
    if (terms.caller.size) {
        find_entry(reading, 'c', terms.caller, -1, id);
    }
}

static const char *check_header(const struct stored *stored, struct slice header)
{
    const int64_t *in_state = stored->in_state;
    const struct {
        const char *name;
        int64_t value;
    } sums[] = {{"used", stored->used},
                {"holding", in_state[RECORD_HELD]},
                {"queued", in_state[RECORD_WAITING]},
                {"offered", in_state[RECORD_OFFERED]},
                {"mail", in_state[RECORD_OFFERED] + in_state[RECORD_NOTICE]}};
    unpack_bytes(&header, 2);
    bool configured = unpack_byte(&header);
    unpack_bytes(&header, 1 + sizeof(double));
    if (!configured && stored->count == 0) {
        return "an idle name has a header";
    }
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        int64_t said = unpack_number(&header);
        if (said != sums[i].value) {
            return textf("the header's `%s` is %lld, but the records make it %lld", sums[i].name,
                         (long long)said, (long long)sums[i].value);
        }
    }
    unpack_number(&header);
    int64_t soonest_ms = unpack_number(&header);
    for (size_t i = 0; i < stored->count; i++) {
        const struct stored_record *record = &stored->records[i];
        if (record->state != RECORD_WAITING && record->expires_ms < soonest_ms) {
            return "a record expires before the header's `soonest`";
        }
    }
    return NULL;
}

const char *stored_read(struct stored *stored, const char *name, const redisReply *fields,
                        const redisReply *index)
{
    struct reading reading = {stored, slice_make(name, strlen(name) + 1), index, 0, 0};
    struct slice header = {0};
    stored->count = 0;
    stored->used = 0;
    memset(stored->in_state, 0, sizeof stored->in_state);
    for (size_t i = 0; i < reply_count(fields); i += 2) {
        struct slice field = reply_text_at(fields, i);
        if (slice_is(field, name)) {
            header = reply_text_at(fields, i + 1);
        } else if (slice_starts_with(field, "r") &&
                   starts_with(slice_skip(field, 1), reading.prefix)) {
            read_record(&reading, reply_text_at(fields, i + 1));
        }
    }
    size_t entries = 0;
    for (size_t i = 0; i < reply_count(index); i++) {
        entries += starts_with(reply_text_at(index, i), reading.prefix);
    }
    if (reading.entries_missing || entries != reading.entries_found) {
        return textf("the index lacks %zu entries, and has %zu too many", reading.entries_missing,
                     entries - reading.entries_found);
    }
    if (header.size && header.bytes[0] == 0) {
        return check_header(stored, header);
    }
    if (stored->count) {
        return "there are records that no header counts";
    }
    if (header.size) {
        /* A lock's only holder is its header, and is not indexed. */
        reading.index = NULL;
        read_record(&reading, header);
    }
    return NULL;
}

const struct stored_record *stored_find(const struct stored *stored, int id)
{
    for (size_t i = 0; i < stored->count; i++) {
        if (stored->records[i].id == id) {
            return &stored->records[i];
        }
    }
    return NULL;
}
