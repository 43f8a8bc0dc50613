#include "routes/subject.h"

#include "base/text.h"
#include "routes/identity.h"
#include "routes/reply.h"

static bool read_named_caller(struct request *request, const struct options *options,
                              struct subject *subject)
{
    struct buffer caller = {0};
    bool valid = text_add_from_hex(&caller, option_text(options, OPTION_CALLER));
    if (valid) {
        text_to_hex(subject->caller_hex, caller.bytes, LEASE_CALLER_SIZE);
    }
    buffer_free(&caller);
    if (option_is_set(options, OPTION_PER_CALLER)) {
        return reply_refuse(request, OUTCOME_INVALID_REQUEST,
                            "Give caller or per_caller, not both.");
    }
    return valid || reply_refuse(request, OUTCOME_INVALID_REQUEST,
                                 "caller must be the 32 hex digits that a list shows.");
}

bool subject_read(struct request *request, const struct options *options, bool needs_identity,
                  struct subject *subject)
{
    bool named_caller = option_is_given(options, OPTION_CALLER);
    bool per_caller = option_is_set(options, OPTION_PER_CALLER);
    subject->name = (struct lease_name){
        subject_kind(request), request->parameters[0],
        slice_make(subject->caller_hex,
                   named_caller || per_caller ? sizeof subject->caller_hex : 0)};
    subject->caller = slice_make(subject->identity.bytes, LEASE_CALLER_SIZE);
    if (named_caller) {
        return read_named_caller(request, options, subject);
    }
    if (!needs_identity && !per_caller) {
        subject->caller.size *= identity_find(request, true, &subject->identity);
        return true;
    }
    if (!identity_require(request, &subject->identity)) {
        return false;
    }
    text_to_hex(subject->caller_hex, subject->caller.bytes, LEASE_CALLER_SIZE);
    return true;
}

void subject_add_share(struct buffer *out, enum lease_kind kind, const struct lease_terms *terms)
{
    if (kind == LEASE_SEMAPHORE) {
        buffer_add_text(out, ",\"permits\":");
        buffer_add_integer(out, terms->permits);
    } else {
        buffer_add_text(out, terms->mode == LEASE_SHARED ? ",\"mode\":\"shared\""
                                                         : ",\"mode\":\"exclusive\"");
    }
}

void subject_done_cb(void *context, struct status status, int64_t count)
{
    (void)count;
    reply_done(context, status);
}
