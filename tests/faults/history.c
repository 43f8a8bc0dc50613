#include "tests/faults/history.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    REPORTED_OF_EACH_KIND = 5
};

static const char *const action_names[] = {
    "acquire", "renew",   "release",
    "create",  "write",   "read",
    "rotate",  "log-out", "log-out-everywhere",
};
static const char *const outcome_names[] = {"done", "absent", "refused", "unknown"};
static const char *const mode_names[] = {"exclusive", "shared", "permits"};
static const char *const violation_names[] = {
    "two holders", "more permits than the limit", "fences out of order", "lease lost",
    "write lost",  "value from nowhere",          "logout undone",
};

void history_add(struct history *history, const struct operation *operation)
{
    if (history->count == history->capacity) {
        history->capacity = history->capacity * 2 + 64;
        history->operations =
            memory_resize(history->operations, history->capacity * sizeof *operation);
    }
    history->operations[history->count++] = *operation;
}

void history_free(struct history *history)
{
    free(history->operations);
    *history = (struct history){0};
}

static bool is_on_lease(const struct operation *operation)
{
    return operation->action <= ACTION_RELEASE;
}

static void describe(struct buffer *out, const struct operation *operation)
{
    buffer_format(out, "%.6f %.6f instance=%d %s %s=%d id=%" PRId64 " %s",
                  (double)operation->sent_us / 1e6, (double)operation->answered_us / 1e6,
                  operation->instance, action_names[operation->action],
                  is_on_lease(operation) ? "name" : "session", operation->subject, operation->id,
                  outcome_names[operation->outcome]);
    if (operation->action == ACTION_ACQUIRE) {
        buffer_format(out, " %s=%d ttl_ms=%" PRId64 " fence=%" PRId64, mode_names[operation->mode],
                      operation->permits, operation->ttl_ms, operation->fence);
    } else if (operation->action == ACTION_WRITE || operation->action == ACTION_READ) {
        buffer_format(out, " attribute=%d value=%" PRId64, operation->attribute, operation->value);
    }
    buffer_add_char(out, '\n');
}

void history_write(const struct history *history, FILE *file)
{
    for (size_t i = 0; i < history->count; i++) {
        struct buffer line = {0};
        describe(&line, &history->operations[i]);
        fputs(line.bytes, file);
        buffer_free(&line);
    }
}

void verdict_add(struct verdict *verdict, enum violation violation, const struct operation *earlier,
                 const struct operation *later)
{
    verdict->total++;
    if (verdict->counts[violation]++ >= REPORTED_OF_EACH_KIND) {
        return;
    }
    buffer_format(&verdict->report, "%s:\n", violation_names[violation]);
    if (earlier) {
        describe(&verdict->report, earlier);
    }
    describe(&verdict->report, later);
}

static int64_t subject_key(const struct operation *operation)
{
    return (int64_t)operation->subject * 2 + is_on_lease(operation);
}

static int compare_operations(const void *left, const void *right)
{
    const struct operation *a = left;
    const struct operation *b = right;
    int64_t order = subject_key(a) - subject_key(b);
    if (order == 0) {
        order = a->id != b->id ? a->id - b->id : a->sent_us - b->sent_us;
    }
    return (order > 0) - (order < 0);
}

struct verdict history_check(struct history *history)
{
    struct verdict verdict = {0};
    if (history->count == 0) {
        return verdict;
    }
    qsort(history->operations, history->count, sizeof *history->operations, compare_operations);
    const struct operation *end = history->operations + history->count;
    for (const struct operation *first = history->operations, *next; first < end; first = next) {
        next = first + 1;
        while (next < end && subject_key(next) == subject_key(first)) {
            next++;
        }
        if (is_on_lease(first)) {
            history_check_leases(first, (size_t)(next - first), &verdict);
        } else {
            history_check_session(first, (size_t)(next - first), &verdict);
        }
    }
    return verdict;
}
