#include "base/duration.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>

static void fuzz(struct slice input)
{
    int64_t ms = 0;
    if (!duration_parse(input, &ms)) {
        return;
    }
    holds(ms == DURATION_FOREVER || (ms >= 0 && ms <= DURATION_MAX_MS));

    /* What a reply shows can be sent back. */
    struct buffer text = {0};
    int64_t again_ms = 0;
    duration_add_seconds(&text, ms);
    holds(duration_parse(buffer_slice(&text), &again_ms) && again_ms == ms);

    /* Letter case and a line's end mean nothing. */
    text.size = 0;
    for (size_t i = 0; i < input.size; i++) {
        buffer_add_char(&text, (char)toupper((unsigned char)input.bytes[i]));
    }
    buffer_add_text(&text, "\r\n");
    holds(duration_parse(buffer_slice(&text), &again_ms) && again_ms == ms);
    buffer_free(&text);
}
