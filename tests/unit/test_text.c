#include "base/text.h"
#include "tests/support/support.h"

static void expect_written(void (*write)(struct buffer *, struct slice), struct slice text,
                           const char *expected)
{
    struct buffer out = {0};
    write(&out, text);
    ck_assert_str_eq(out.bytes, expected);
    buffer_free(&out);
}

TEST(names_may_be_any_utf8_without_control_characters)
{
    static const char *const good[] = {"", "a/b {c}*+", "é€🔒", "\xC2\xA0", "\xF4\x8F\xBF\xBF"};
    static const char *const bad[] = {
        "a\n",          "\t",
        "\x7F",         "\xC2\x85", /* controls */
        "\xE9",         "\x80",
        "\xE2\x82",                         /* Latin-1, and pieces of characters */
        "\xC0\xAF",     "\xE0\x80\xAF",     /* a slash, spelled too long */
        "\xED\xA0\x80", "\xF4\x90\x80\x80", /* a surrogate, and past the last code point */
    };
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        require(text_is_printable(slice_of(good[i])), "%s is refused", percent_encoded(good[i]));
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        require(!text_is_printable(slice_of(bad[i])), "%s passes", percent_encoded(bad[i]));
    }
    ck_assert(!text_is_printable(slice_make("a\0b", 3)));
}

TEST(any_bytes_become_a_json_string)
{
    expect_written(text_add_json, (struct slice){0}, "\"\"");
    expect_written(text_add_json, slice_of("é/<🔒>"), "\"é/<🔒>\"");
    expect_written(text_add_json, slice_of("a\"b\\"), "\"a\\\"b\\\\\"");
    expect_written(text_add_json, slice_make("\0\n\x7F", 3), "\"\\u0000\\u000a\\u007f\"");
    expect_written(text_add_json, slice_of("\xE9x\xE2\x82"), "\"\\ufffdx\\ufffd\\ufffd\"");
}

TEST(percent_encoding_leaves_only_unreserved_characters)
{
    expect_written(text_add_percent_encoded, slice_of("aZ9-._~ /+%é"), "aZ9-._~%20%2F%2B%25%C3%A9");
}

TEST(percent_escapes_are_decoded_once_and_must_be_whole)
{
    char text[] = "%2f%2F%2525+%00";
    size_t size = strlen(text);
    ck_assert(text_percent_decode(text, &size));
    ck_assert(slice_equal(slice_make(text, size), slice_make("//%25+\0", 7)));

    static const char *const broken[] = {"%", "a%4", "%g0", "%0g", "%%25", "% 1"};
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        size = strlen(broken[i]);
        require(!text_percent_decode(textf("%s0", broken[i]), &size), "%s passes", broken[i]);
    }
}

TEST(hex_is_written_in_lower_case_and_read_in_either)
{
    char hex[7] = "";
    text_to_hex(hex, "\x00\xAB\xFF", 3);
    ck_assert_str_eq(hex, "00abff");

    struct buffer bytes = {0};
    ck_assert(text_add_from_hex(&bytes, slice_of("00aBFf")));
    ck_assert(slice_equal(buffer_slice(&bytes), slice_make("\x00\xAB\xFF", 3)));
    ck_assert(!text_add_from_hex(&bytes, slice_of("abc")));
    ck_assert(!text_add_from_hex(&bytes, slice_of("0x")));
    buffer_free(&bytes);
}
