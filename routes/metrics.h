/* Counting requests, and /metrics. No label carries anything that a user chose. */
#pragma once

#include "routes/request.h"

/* Once for each request, when its reply is decided. */
void metrics_count_request(const struct request *request, enum outcome outcome);
