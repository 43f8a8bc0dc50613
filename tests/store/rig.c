#include "tests/store/rig.h"

#include "base/asset.h"
#include "store/lease/encoding.h"
#include "store/redis/pack.h"
#include "store/redis/reply.h"

#include <stdio.h>
#include <stdlib.h>

#define START_MS INT64_C(1800000000000)

enum {
    TIMEOUT_MS = 5000,
    CONTEXT_RETRIED = 1,
    CONTEXT_GRACE = 2,
};

static const char shim[] =
    "local real = redis\n"
    "local redis = setmetatable({\n"
    "  call = function(command, ...)\n"
    "    if command == 'TIME' then return real.call('MGET', 'seconds', 'micros') end\n"
    "    return real.call(command, ...)\n"
    "  end,\n"
    "  pcall = function(command, ...)\n"
    "    if command == 'PUBLISH' then return real.call('RPUSH', 'hints', ...) end\n"
    "    return real.pcall(command, ...)\n"
    "  end,\n"
    "}, { __index = real })\n";

struct rig rig;

static struct test_redis *server;
static redisContext *connection;
static struct {
    const char *file;
    const char *sha;
} loaded[16];
static const char *broken_original, *broken_replacement;

void rig_fail(struct place place, const char *why)
{
    if (!rig.collects_faults) {
        fail_at(place, "%s", why);
    }
    rig.fault = rig.fault ? rig.fault : why;
}

void rig_start(void)
{
    server = TEST_REDIS_START(0);
    connection = memory_check(redisConnectUnix(server->socket_path));
    require(!connection->err, "%s", connection->errstr);
    rig.name = "Lname";
    rig.word = rig.answers[0].word;
    rig.now_ms = START_MS;
}

void rig_wipe(void)
{
    test_redis_command(server, "FLUSHALL");
}

void rig_break_scripts(const char *original, const char *replacement)
{
    const struct asset *asset = asset_table;
    while (asset->name && !strstr(asset->bytes, original)) {
        asset++;
    }
    require(asset->name, "no script has `%s` any more", original);
    broken_original = original;
    broken_replacement = replacement;
    memset(loaded, 0, sizeof loaded);
}

static const char *load(const char *file)
{
    size_t i = 0;
    while (loaded[i].file && strcmp(loaded[i].file, file) != 0) {
        i++;
    }
    if (!loaded[i].file) {
        const char *text = asset_find(file)->bytes;
        for (const char *at = NULL; broken_original && (at = strstr(text, broken_original));) {
            text = textf("%.*s%s%s", (int)(at - text), text, broken_replacement,
                         at + strlen(broken_original));
        }
        loaded[i].file = file;
        loaded[i].sha = test_redis_command(server, "SCRIPT LOAD %s%s", shim, text)->str;
    }
    return loaded[i].sha;
}

static redisReply *next_reply(void)
{
    void *reply = NULL;
    require(redisGetReply(connection, &reply) == REDIS_OK, "%s", connection->errstr);
    return reply;
}

static struct note *add_note(struct notes *notes, int instance, struct slice word, int64_t ticket)
{
    require(notes->count < RIG_MOST_NOTES, "one script told of more than %d", RIG_MOST_NOTES);
    struct note *note = &notes->items[notes->count++];
    *note = (struct note){.instance = instance, .ticket = ticket};
    snprintf(note->word, sizeof note->word, "%.*s", SLICE_ARGS(word));
    return note;
}

const struct note *notes_find(const struct notes *notes, int instance, const char *word,
                              int64_t ticket)
{
    for (const struct note *note = notes->items; note < notes->items + notes->count; note++) {
        if (note->instance == instance && note->ticket == ticket && strcmp(note->word, word) == 0) {
            return note;
        }
    }
    return NULL;
}

/* Returns the verdict's word. */
static struct slice read_verdict(int instance, struct slice packed, struct answer *answer)
{
    struct slice word = unpack_text(&packed);
    answer->number = unpack_number(&packed);
    int64_t wake_ms = unpack_number(&packed);
    rig.wake_ms = rig.wake_ms < 0 || wake_ms < rig.wake_ms ? wake_ms : rig.wake_ms;
    rig.limit = unpack_number(&packed);
    size_t payload_size = (size_t)unpack_number(&packed);
    buffer_add(&rig.payload, unpack_bytes(&packed, payload_size));
    while (packed.size) {
        struct slice what = unpack_text(&packed);
        struct note *event = add_note(&rig.events, instance, what, unpack_number(&packed));
        event->fence = unpack_number(&packed);
        unpack_text(&packed);
    }
    return word;
}

static void read_answer(const struct ask *ask, const redisReply *reply, struct answer *answer)
{
    struct slice text = reply_text(reply);
    struct slice word;
    answer->number = reply_integer(reply);
    if (reply_is_error(reply)) {
        word = slice_split(&text, ' ');
        rig_expect(rig.grace || rig.late, "a script failed: %s", reply->str);
    } else if (text.bytes) {
        word = read_verdict(ask->instance, text, answer);
    } else if (!reply || reply->type != REDIS_REPLY_INTEGER) {
        word = slice_of("not_run");
    } else if (ask->releases) {
        word = slice_of("ok");
        add_note(&rig.events, ask->instance, slice_of("released"), answer->number);
    } else {
        word = slice_of(answer->number < 0 ? "queued" : "granted");
        answer->number = llabs(answer->number);
    }
    snprintf(answer->word, sizeof answer->word, "%.*s", SLICE_ARGS(word));
}

/* Channels and messages in turn. A channel ends in its instance's name. */
static void read_hints(const redisReply *list)
{
    rig.hints.count = 0;
    for (size_t i = 0; i < reply_count(list); i += 2) {
        struct slice channel = reply_text_at(list, i);
        struct slice message = reply_text_at(list, i + 1);
        struct slice word = unpack_text(&message);
        require(channel.size, "a hint has no channel");
        add_note(&rig.hints, channel.bytes[channel.size - 1] - '0', word, unpack_number(&message));
        rig_expect(slice_is(message, rig.name), "a hint is about another name");
    }
}

/* ARGV[2] and ARGV[3] of the next operation. */
static struct buffer subject, options;

/* The arguments of the next script, as bulk strings of Redis's protocol. */
static struct buffer arguments;

static void add_bulk(struct buffer *out, struct slice bytes)
{
    buffer_format(out, "$%zu\r\n", bytes.size);
    buffer_add(out, bytes);
    buffer_add_text(out, "\r\n");
}

static void end_operation(void)
{
    add_bulk(&arguments, slice_of(rig.name));
    add_bulk(&arguments, buffer_slice(&subject));
    add_bulk(&arguments, buffer_slice(&options));
    subject.size = options.size = 0;
}

static void send_script(const char *file, int instance, size_t count)
{
    struct buffer context = {0};
    pack_number(&context, rig.now_ms + (rig.late ? -1 : TIMEOUT_MS));
    pack_byte(&context, rig.retried * CONTEXT_RETRIED + rig.grace * CONTEXT_GRACE);
    buffer_format(&context, "%0*d", STORED_INSTANCE_SIZE, instance);

    char key_count[24];
    snprintf(key_count, sizeof key_count, "%zu", count + 1);
    struct buffer command = {0};
    buffer_format(&command, "*%zu\r\n", 5 + 4 * count);
    add_bulk(&command, slice_of("EVALSHA"));
    add_bulk(&command, slice_of(load(file)));
    add_bulk(&command, slice_of(key_count));
    for (size_t i = 0; i <= count; i++) {
        add_bulk(&command, slice_of(i < count ? "leases" : "index"));
    }
    buffer_add(&command, buffer_slice(&arguments));
    add_bulk(&command, buffer_slice(&context));
    redisAppendFormattedCommand(connection, command.bytes, command.size);
    arguments.size = 0;
    buffer_free(&command);
    buffer_free(&context);
}

static const char *run_operations(const char *file, const struct ask *asks, size_t count)
{
    redisAppendCommand(connection, "MSET seconds %lld micros %lld", (long long)rig.now_ms / 1000,
                       (long long)rig.now_ms % 1000 * 1000);
    send_script(file, asks->instance, count);
    redisAppendCommand(connection, "LRANGE hints 0 -1");
    redisAppendCommand(connection, "DEL hints");
    redisAppendCommand(connection, "HGETALL leases");
    redisAppendCommand(connection, "ZRANGE index 0 -1");
    redisReply *replies[6];
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        replies[i] = next_reply();
    }
    rig.events.count = rig.payload.size = 0;
    rig.wake_ms = -1;
    for (size_t i = 0; i < count; i++) {
        const redisReply *reply = reply_count(replies[1]) ? reply_at(replies[1], i) : replies[1];
        read_answer(&asks[i], reply, &rig.answers[i]);
    }
    rig.number = rig.answers[0].number;
    read_hints(replies[2]);
    const char *flaw = stored_read(&rig.stored, rig.name, replies[4], replies[5]);
    rig_expect(!flaw, "after %s, %s", file, flaw);
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        freeReplyObject(replies[i]);
    }
    return rig.word;
}

static const char *run(const char *file, int instance)
{
    end_operation();
    return run_operations(file, &(struct ask){.instance = instance}, 1);
}

void rig_expect_nothing_left(void)
{
    long long fields = test_redis_command(server, "HLEN leases")->integer;
    long long entries = test_redis_command(server, "ZCARD index")->integer;
    rig_expect(fields == 1 && entries == 1, "%lld fields and %lld index entries are left",
               fields - 1, entries - 1);
}

static void add_id(struct buffer *out, int id)
{
    if (id) {
        buffer_add_integer(out, id);
    }
}

static void add_caller(struct buffer *out, char caller)
{
    if (caller) {
        memset(buffer_extend(out, LEASE_CALLER_SIZE), caller, LEASE_CALLER_SIZE);
    }
}

static void pack_request(struct buffer *out, const struct ask *ask)
{
    struct buffer id = {0};
    struct buffer caller = {0};
    add_id(&id, ask->id);
    add_caller(&caller, ask->caller);
    struct lease_terms terms = {.ttl_ms = ask->ttl_ms ? ask->ttl_ms : 30000,
                                .permits = ask->permits ? ask->permits : 1,
                                .mode = ask->mode,
                                .caller = buffer_slice(&caller)};
    pack_number(out, ask->ticket);
    pack_number(out, terms.ttl_ms);
    pack_text(out, buffer_slice(&id));
    terms_encode(out, &terms);
    buffer_free(&id);
    buffer_free(&caller);
}

static void pack_acquire(const struct ask *ask)
{
    pack_request(&subject, ask);
    pack_number(&options,
                TIMEOUT_MS + (ask->resumed_from_ms ? rig.now_ms - ask->resumed_from_ms : 0));
    pack_number(&options, ask->limit);
    pack_byte(&options, ask->wait);
    pack_byte(&options, ask->id_is_new);
    pack_byte(&options, ask->resumed_from_ms != 0);
}

const char *rig_batch(const struct ask *asks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (asks[i].releases) {
            add_id(&subject, asks[i].id);
        } else {
            pack_acquire(&asks[i]);
        }
        end_operation();
    }
    return run_operations("lease_cycle.lua", asks, count);
}

const char *rig_acquire(const struct ask *ask)
{
    return rig_batch(ask, 1);
}

const char *rig_restore(const struct ask *ask, int64_t fence, int64_t left_ms)
{
    pack_request(&subject, ask);
    pack_number(&options, fence);
    pack_number(&options, left_ms);
    pack_number(&options, ask->limit);
    return run("lease_restore.lua", ask->instance);
}

const char *rig_release(int instance, int id)
{
    return rig_batch(&(struct ask){.instance = instance, .id = id, .releases = true}, 1);
}

const char *rig_renew(int instance, int id, int64_t ticket, int64_t ttl_ms, int64_t watched_fence)
{
    add_id(&subject, id);
    pack_number(&options, ticket);
    pack_number(&options, ttl_ms);
    pack_number(&options, watched_fence);
    return run("lease_renew.lua", instance);
}

const char *rig_abandon(int instance, int id, int64_t ticket, bool even_adopted)
{
    add_id(&subject, id);
    pack_number(&options, ticket);
    pack_byte(&options, even_adopted);
    return run("lease_abandon.lua", instance);
}

const char *rig_break(int instance, int64_t fence)
{
    buffer_add_char(&subject, 'f');
    pack_number(&options, fence);
    return run("lease_end.lua", instance);
}

const char *rig_release_caller(int instance, char caller)
{
    buffer_add_char(&subject, 'c');
    add_caller(&options, caller);
    return run("lease_end.lua", instance);
}

const char *rig_configure(int instance, int64_t limit, bool only_create)
{
    pack_number(&subject, limit);
    pack_byte(&subject, only_create);
    return run("semaphore_configure.lua", instance);
}

const char *rig_poll(int instance, int oldest_id, int64_t oldest_ticket)
{
    add_id(&subject, oldest_id);
    pack_number(&options, oldest_ticket);
    return run("lease_poll.lua", instance);
}

const char *rig_tidy(int instance)
{
    return run("lease_tidy.lua", instance);
}

const char *rig_inspect(int instance)
{
    pack_number(&subject, 0);
    pack_number(&subject, 0);
    pack_number(&subject, 1000);
    return run("lease_inspect.lua", instance);
}
