/* Users' text, held against jansson's UTF-8 and libcurl's percent-encoding. */
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

#include <curl/curl.h>
#include <jansson.h>

static bool has_control(struct slice utf8)
{
    const unsigned char *bytes = (const unsigned char *)utf8.bytes;
    for (size_t i = 0; i < utf8.size; i++) {
        if (bytes[i] < 0x20 || bytes[i] == 0x7F || (bytes[i] == 0xC2 && bytes[i + 1] < 0xA0)) {
            return true;
        }
    }
    return false;
}

static void fuzz(struct slice input)
{
    json_t *utf8 = json_stringn(input.bytes, input.size);
    holds(text_is_printable(input) == (utf8 && !has_control(input)));

    struct buffer out = {0};
    text_add_json(&out, input);
    json_t *read = json_loadb(out.bytes, out.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    holds(read && text_is_printable(buffer_slice(&out)) && (!utf8 || json_equal(read, utf8)));
    json_decref(read);
    json_decref(utf8);

    out.size = 0;
    text_add_percent_encoded(&out, input);
    char *escaped = input.size ? curl_easy_escape(NULL, input.bytes, (int)input.size) : NULL;
    holds(slice_is(buffer_slice(&out), escaped));
    curl_free(escaped);
    holds(text_percent_decode(out.bytes, &out.size) && slice_equal(buffer_slice(&out), input));
    buffer_free(&out);
}
