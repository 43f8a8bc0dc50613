/* Outcomes as RFC 9457 problems. */
#pragma once

#include "base/buffer.h"
#include "base/outcome.h"

#define PROBLEM_CONTENT_TYPE "application/problem+json"

unsigned problem_status(enum outcome outcome);
bool problem_is_worth_retrying(enum outcome outcome);
void problem_render(struct buffer *out, unsigned http_status, struct status status);
