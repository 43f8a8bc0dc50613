#include "service/framing.h"

static bool has_white_space(struct slice name)
{
    return memchr(name.bytes, ' ', name.size) || memchr(name.bytes, '\t', name.size);
}

void framing_take_header(struct framing *framing, struct slice name, struct slice value)
{
    bool has_return = memchr(name.bytes, '\r', name.size) || memchr(value.bytes, '\r', value.size);
    value = slice_trim(value);
    bool is_length = slice_is_any_case(name, "Content-Length");
    bool is_encoding = slice_is_any_case(name, "Transfer-Encoding");
    if (has_return) {
        framing->fault = "A header has a carriage return in it.";
    } else if (name.size == 0 || has_white_space(name)) {
        framing->fault = "A header's name is empty or has white space in it.";
    } else if ((is_length || is_encoding) && (framing->has_length || framing->chunked)) {
        framing->fault = "Send one Content-Length or one Transfer-Encoding, not more.";
    } else if (is_length && !slice_to_integer(value, &framing->length)) {
        framing->fault = "Content-Length must be a whole number.";
    } else if (is_encoding && !slice_is_any_case(value, "chunked")) {
        framing->fault = "The only Transfer-Encoding that is understood is chunked.";
    } else if (slice_is_any_case(name, "Host") && ++framing->hosts > 1) {
        framing->fault = "Send one Host header, not more.";
    }
    framing->has_length |= is_length;
    framing->chunked |= is_encoding;
}
