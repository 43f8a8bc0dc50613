/* The events that are always logged: breaks and lost leases. */
#pragma once

#include "base/slice.h"

/* `name` is encoded. `reason` may be NULL. */
void audit_log(const char *event, struct slice name, int64_t fence, const char *reason);
