#include "base/buffer.h"
#include "tests/support/support.h"

TEST(splitting_tells_an_empty_last_piece_from_none)
{
    static const char *const samples[][2] = {
        {"", "<>"}, {"a", "<a>"}, {"a,", "<a><>"}, {",a,,b", "<><a><><b>"}};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const char *pieces = "";
        for (struct slice rest = slice_of(samples[i][0]); rest.bytes;) {
            struct slice piece = slice_split(&rest, ',');
            pieces = textf("%s<%.*s>", pieces, SLICE_ARGS(piece));
        }
        ck_assert_str_eq(pieces, samples[i][1]);
    }
}

TEST(wrappings_are_taken_off_once_and_only_when_whole)
{
    static const struct {
        struct slice (*unwrap)(struct slice);
        const char *text, *expected;
    } samples[] = {
        {slice_trim, " \t a b\r\n", "a b"},
        {slice_trim, "\r\n", ""},
        {slice_unquote, "\"\"a\"\"", "\"a\""},
        {slice_unquote, "\"", "\""},
        {slice_unquote, "\"a", "\"a"},
        {slice_skip_bom, "\xEF\xBB\xBF{}", "{}"},
        {slice_skip_bom, "\xEF\xBB", "\xEF\xBB"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        ck_assert_str_eq(keep(slice_dup(samples[i].unwrap(slice_of(samples[i].text)))),
                         samples[i].expected);
    }
}

TEST(an_integer_is_only_digits_and_cannot_overflow)
{
    int64_t value = 0;
    ck_assert(slice_to_integer(slice_of("007"), &value) && value == 7);
    ck_assert(slice_to_integer(slice_of(repeated("9", 18)), &value) && value == 999999999999999999);
    const char *const bad[] = {NULL, "", "-1", "+1", " 1", "1.0", "1e3", repeated("9", 19)};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        require(!slice_to_integer(slice_of(bad[i]), &value), "sample %zu passes", i);
    }
}

TEST(a_boolean_is_one_of_four_words_in_any_case)
{
    static const char *const words[] = {"0", "1", "False", "TRUE", "", "yes", "2", "truer"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        bool value = false;
        bool read = slice_to_boolean(slice_of(words[i]), &value);
        require(read == (i < 4) && (!read || value == i % 2), "\"%s\" is misread", words[i]);
    }
}

TEST(slices_are_ordered_by_unsigned_bytes_and_then_by_length)
{
    const struct slice rising[] = {{0}, {"a", 1}, {"a\0", 2}, {"b", 1}, {"\xFF", 1}};
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        for (size_t j = 0; j < COUNT_OF(rising); j++) {
            int order = slice_compare(rising[i], rising[j]);
            require((order < 0) == (i < j) && (order > 0) == (i > j), "%zu against %zu", i, j);
        }
    }
}

TEST(a_buffer_keeps_its_bytes_and_its_nul_at_every_size)
{
    for (size_t size = 0; size < 1100; size++) {
        const char *text = repeated("x", size);
        struct buffer buffer = {0};
        buffer_add_text(&buffer, text);
        buffer_add_integer(&buffer, 1798885938178354);
        buffer_format(&buffer, "%s", text);
        buffer_add_integer(&buffer, -7);
        require(strcmp(buffer.bytes, textf("%s1798885938178354%s-7", text, text)) == 0 &&
                    buffer.size == strlen(buffer.bytes),
                "at %zu bytes", size);
        buffer_free(&buffer);
    }
}
