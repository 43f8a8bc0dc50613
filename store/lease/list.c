/*
 * Listing names, without looking at any key but the buckets'.
 *
 * Names are in the order of their buckets, and within one in byte order, so the last name of a page
 * is the cursor. Whole buckets are read, in waves that double, until they hold a page of names
 * past the cursor. Those names are then inspected.
 */
#include "base/memory.h"
#include "store/lease/encoding.h"
#include "store/lease/ledger.h"
#include "store/lease/scan.h"

#include <stdlib.h>

enum {
    HOLDERS_PER_ITEM = 10,
    LARGEST_WAVE = 64,
};

struct found {
    int bucket;
    char *name; /* encoded */
};

struct listing {
    struct store *store;
    struct redis *const *servers;
    size_t server_count;
    struct buffer pattern;
    struct buffer after; /* the cursor's name */
    size_t count;
    inspection_cb *item;
    page_cb *done;
    void *context;

    int next_bucket, wave_size;
    size_t outstanding;
    unsigned failed_servers; /* a bit for each */
    enum outcome failure;
    char *failure_detail;
    struct found *found;
    size_t found_count, found_capacity;
};

struct bucket_reader {
    struct listing *listing;
    size_t server;
    struct scan_position position;
};

static void finish(struct listing *listing)
{
    bool more = listing->found_count > listing->count;
    listing->done(listing->context, (struct status){listing->failure, listing->failure_detail},
                  slice_of(more ? listing->found[listing->count - 1].name : NULL));
    for (size_t i = 0; i < listing->found_count; i++) {
        free(listing->found[i].name);
    }
    free(listing->found);
    free(listing->failure_detail);
    buffer_free(&listing->pattern);
    buffer_free(&listing->after);
    free(listing);
}

static void note_failure(struct listing *listing, struct status status)
{
    if (listing->failure == OUTCOME_OK) {
        listing->failure = status.outcome;
        listing->failure_detail = status.detail ? memory_strdup(status.detail) : NULL;
    }
}

static void inspected_cb(void *context, struct status status, const struct inspection *inspection)
{
    struct listing *listing = context;
    if (!inspection) {
        note_failure(listing, status);
    } else if (inspection->limit) {
        listing->item(listing->context, status, inspection);
    }
    if (--listing->outstanding == 0) {
        finish(listing);
    }
}

static int compare_found(const void *left, const void *right)
{
    const struct found *a = left;
    const struct found *b = right;
    return a->bucket != b->bucket ? a->bucket - b->bucket : strcmp(a->name, b->name);
}

/* A scan may repeat a name, and so do RedLock's servers. */
static void sort_found(struct listing *listing)
{
    if (listing->found_count) {
        qsort(listing->found, listing->found_count, sizeof *listing->found, compare_found);
    }
    size_t kept = 0;
    for (size_t i = 0; i < listing->found_count; i++) {
        if (kept && compare_found(&listing->found[kept - 1], &listing->found[i]) == 0) {
            free(listing->found[i].name);
        } else {
            listing->found[kept++] = listing->found[i];
        }
    }
    listing->found_count = kept;
}

static void read_wave(struct listing *listing);

static void finish_wave(struct listing *listing)
{
    sort_found(listing);
    if (listing->failure == OUTCOME_OK && listing->found_count <= listing->count &&
        listing->next_bucket < BUCKET_COUNT) {
        read_wave(listing);
        return;
    }
    for (size_t i = 0; !listing->failure && i < listing->found_count && i < listing->count; i++) {
        struct lease_name name = name_decode(slice_of(listing->found[i].name));
        listing->outstanding++;
        lease_inspect(listing->store, &name, &(struct inspect_request){.count = HOLDERS_PER_ITEM},
                      inspected_cb, listing);
    }
    if (listing->outstanding == 0) {
        finish(listing);
    }
}

static void add_found(struct listing *listing, int bucket, struct slice name)
{
    struct slice after = buffer_slice(&listing->after);
    if (after.size && bucket == bucket_of(after) && slice_compare(name, after) <= 0) {
        return;
    }
    if (listing->found_count == listing->found_capacity) {
        listing->found_capacity = listing->found_capacity * 2 + 64;
        listing->found =
            memory_resize(listing->found, listing->found_capacity * sizeof *listing->found);
    }
    listing->found[listing->found_count++] = (struct found){bucket, slice_dup(name)};
}

static void read_step(struct bucket_reader *reader);

static void stepped_cb(void *context, const struct call_result *result)
{
    struct bucket_reader *reader = context;
    struct listing *listing = reader->listing;
    for (size_t i = SCAN_FIRST_NAME; i < reply_count(result->reply); i++) {
        add_found(listing, reader->position.bucket, reply_text_at(result->reply, i));
    }
    if (scan_advance(&reader->position, result->reply)) {
        read_step(reader);
        return;
    }
    /* Any majority of RedLock's servers knows every lock that is held. */
    listing->failed_servers |= result->reply ? 0 : 1U << reader->server;
    size_t answering = listing->server_count - (size_t)__builtin_popcount(listing->failed_servers);
    if (!result->reply && answering <= listing->server_count / 2) {
        note_failure(listing, result->status);
    }
    free(reader);
    if (--listing->outstanding == 0) {
        finish_wave(listing);
    }
}

static void read_step(struct bucket_reader *reader)
{
    struct listing *listing = reader->listing;
    scan_step(listing->store, listing->servers[reader->server], &reader->position,
              buffer_slice(&listing->pattern), false, stepped_cb, reader);
}

static void read_wave(struct listing *listing)
{
    for (int i = 0; i < listing->wave_size && listing->next_bucket < BUCKET_COUNT; i++) {
        for (size_t server = 0; server < listing->server_count; server++) {
            if (!(listing->failed_servers & 1U << server)) {
                struct bucket_reader *reader = memory_alloc(sizeof *reader);
                *reader = (struct bucket_reader){listing, server, {.bucket = listing->next_bucket}};
                listing->outstanding++;
                read_step(reader);
            }
        }
        listing->next_bucket++;
    }
    listing->wave_size *= listing->wave_size < LARGEST_WAVE ? 2 : 1;
}

static void add_pattern(struct buffer *pattern, enum lease_kind kind, struct slice prefix)
{
    buffer_add_char(pattern, (char)kind);
    for (size_t i = 0; i < prefix.size; i++) {
        buffer_add_char(pattern, '\\');
        buffer_add_char(pattern, prefix.bytes[i]);
    }
    buffer_add_char(pattern, '*');
}

void lease_list(struct store *store, enum lease_kind kind, const struct page_request *page,
                inspection_cb *item, page_cb *done, void *context)
{
    struct listing *listing = memory_alloc(sizeof *listing);
    *listing = (struct listing){.store = store,
                                .count = page->count,
                                .item = item,
                                .done = done,
                                .context = context,
                                .wave_size = 1};
    add_pattern(&listing->pattern, kind, page->prefix);
    bool redlock = ledger_uses_redlock(store, buffer_slice(&listing->pattern));
    listing->servers = store->servers + redlock;
    listing->server_count = redlock ? store->server_count - 1 : 1;
    buffer_add(&listing->after, page->cursor);
    listing->next_bucket = page->cursor.size ? bucket_of(page->cursor) : 0;
    read_wave(listing);
}
