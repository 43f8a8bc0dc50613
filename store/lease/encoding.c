#include "store/lease/encoding.h"

#include "store/redis/pack.h"

/* Names have no control characters, so this cannot be part of one. */
#define CALLER_MARK '\1'

void name_encode(struct buffer *out, const struct lease_name *name)
{
    pack_byte(out, name->kind);
    buffer_add(out, name->name);
    if (name->caller.size) {
        buffer_add_char(out, CALLER_MARK);
        buffer_add(out, name->caller);
    }
}

struct lease_name name_decode(struct slice encoded)
{
    struct lease_name name = {.kind = unpack_byte(&encoded)};
    name.name = slice_split(&encoded, CALLER_MARK);
    name.caller = encoded;
    return name;
}

void terms_encode(struct buffer *out, const struct lease_terms *terms)
{
    pack_number(out, terms->ttl_ms);
    pack_number(out, terms->permits);
    pack_byte(out, terms->mode);
    pack_text(out, terms->caller);
    pack_text(out, terms->label);
}

struct lease_terms terms_decode(struct slice encoded)
{
    struct lease_terms terms;
    terms.ttl_ms = unpack_number(&encoded);
    terms.permits = unpack_number(&encoded);
    terms.mode = unpack_byte(&encoded);
    terms.caller = unpack_text(&encoded);
    terms.label = unpack_text(&encoded);
    return terms;
}
