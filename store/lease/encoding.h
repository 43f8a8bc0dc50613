/* Names and terms as Redis stores them. */
#pragma once

#include "store/leases.h"

/* The kind's letter, the name, and for a private name a byte 1 and the caller. */
void name_encode(struct buffer *out, const struct lease_name *name);

/* The result points into `encoded`. */
struct lease_name name_decode(struct slice encoded);

void terms_encode(struct buffer *out, const struct lease_terms *terms);

/* The result points into `encoded`. */
struct lease_terms terms_decode(struct slice encoded);
