#include "store/lease/audit.h"

#include "base/log.h"
#include "base/memory.h"
#include "store/lease/encoding.h"

#include <stdlib.h>

void audit_log(const char *event, struct slice name, int64_t fence, const char *reason)
{
    struct lease_name decoded = name_decode(name);
    char *name_text = slice_dup(decoded.name);
    char *fence_text = memory_format("%lld", (long long)fence);
    log_always(event, "kind", decoded.kind == LEASE_LOCK ? "lock" : "semaphore", "name", name_text,
               "fence", fence_text, "reason", reason);
    free(name_text);
    free(fence_text);
}
