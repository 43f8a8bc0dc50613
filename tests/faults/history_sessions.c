/*
 * A session is created once, and is used only under ids that its clients were told are in force.
 * One session sees few calls, so each call is simply weighed against all the others.
 */
#include "tests/faults/history.h"

struct session {
    const struct operation *first;
    const struct operation *end;
    struct verdict *verdict;
};

static bool may_have_happened(const struct operation *call)
{
    return call->outcome == OUTCOME_DONE || call->outcome == OUTCOME_UNKNOWN;
}

/* A call with an unknown outcome precedes nothing, because it can land at any later time. */
static bool precedes(const struct operation *a, const struct operation *b)
{
    return a->outcome == OUTCOME_DONE && a->answered_us < b->sent_us;
}

static bool ends_id(const struct operation *call, int64_t id)
{
    return call->action == ACTION_LOG_OUT_EVERYWHERE ||
           (call->id == id && (call->action == ACTION_LOG_OUT || call->action == ACTION_ROTATE));
}

static void check_still_logged_in(const struct session *session, const struct operation *use)
{
    for (const struct operation *call = session->first; call < session->end; call++) {
        if (ends_id(call, use->id) && precedes(call, use)) {
            verdict_add(session->verdict, VIOLATION_UNDONE_LOGOUT, call, use);
            return;
        }
    }
}

static void check_absence_has_cause(const struct session *session, const struct operation *miss)
{
    const struct operation *creation = NULL;
    for (const struct operation *call = session->first; call < session->end; call++) {
        if (ends_id(call, miss->id) && may_have_happened(call) &&
            call->sent_us < miss->answered_us) {
            return;
        }
        if (call->action == ACTION_CREATE && precedes(call, miss)) {
            creation = call;
        }
    }
    if (creation) {
        verdict_add(session->verdict, VIOLATION_LOST_WRITE, creation, miss);
    }
}

static bool writes_attribute(const struct operation *call, int attribute)
{
    return call->action == ACTION_WRITE && call->attribute == attribute;
}

static void check_value(const struct session *session, const struct operation *read)
{
    const struct operation *source = NULL;
    for (const struct operation *call = session->first; call < session->end; call++) {
        if (writes_attribute(call, read->attribute) && call->value == read->value) {
            source = call;
        }
    }
    if (read->value != 0 &&
        (!source || !may_have_happened(source) || source->sent_us > read->answered_us)) {
        verdict_add(session->verdict, VIOLATION_PHANTOM_WRITE, source, read);
        return;
    }
    for (const struct operation *call = session->first; call < session->end; call++) {
        if (writes_attribute(call, read->attribute) && precedes(call, read) &&
            (!source || precedes(source, call))) {
            verdict_add(session->verdict, VIOLATION_LOST_WRITE, call, read);
            return;
        }
    }
}

void history_check_session(const struct operation *operations, size_t count,
                           struct verdict *verdict)
{
    const struct session session = {operations, operations + count, verdict};
    for (const struct operation *call = session.first; call < session.end; call++) {
        if (call->action != ACTION_READ && call->action != ACTION_WRITE &&
            call->action != ACTION_ROTATE) {
            continue;
        }
        if (call->outcome == OUTCOME_ABSENT) {
            check_absence_has_cause(&session, call);
        } else if (call->outcome == OUTCOME_DONE) {
            check_still_logged_in(&session, call);
            if (call->action == ACTION_READ) {
                check_value(&session, call);
            }
        }
    }
}
