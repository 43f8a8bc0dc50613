#include "base/duration.h"
#include "tests/support/support.h"

struct sample {
    const char *text;
    int64_t ms;
};

TEST(durations_are_read_as_people_write_them)
{
    static const struct sample samples[] = {
        {"0", 0},
        {"30", 30000},
        {"0.5", 500},
        {".5", 500},
        {"1.1", 1100},
        {"4.35", 4350},
        {"500ms", 500},
        {"30s", 30000},
        {"5m", 300000},
        {"1.5h", 5400000},
        {"7d", 604800000},
        {"5 M", 300000},
        {" 30\r\n", 30000},
        {"1e3", 1000000},
        {"0.0001", 1},
        {"1.5ms", 2},
        {"36500d", DURATION_MAX_MS},
        {"-1", DURATION_FOREVER},
        {"Forever", DURATION_FOREVER},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        int64_t ms = 0;
        require(duration_parse(slice_of(samples[i].text), &ms) && ms == samples[i].ms,
                "\"%s\" is read as %lld", samples[i].text, (long long)ms);
    }
}

TEST(what_is_not_a_duration_is_refused)
{
    const char *const texts[] = {
        "",   " ",    "s",    "-2",  "-0",  "-1s", "1,5",   "1 000",  "1.2.3", "1m30s",
        "5w", "5sec", "0x10", "inf", "nan", "1e",  "1e999", "36501d", "never", repeated("9", 100)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        require(!duration_parse(slice_of(texts[i]), &(int64_t){0}), "\"%s\" is read", texts[i]);
    }
}

static void expect_written(void (*write)(struct buffer *, int64_t), const struct sample *samples,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer out = {0};
        write(&out, samples[i].ms);
        ck_assert_str_eq(out.bytes, samples[i].text);
        buffer_free(&out);
    }
}

TEST(seconds_are_written_exactly_and_without_trailing_zeros)
{
    static const struct sample samples[] = {{"0", 0},
                                            {"0.001", 1},
                                            {"0.05", 50},
                                            {"1.1", 1100},
                                            {"29.999", 29999},
                                            {"30", 30000},
                                            {"3153600000", DURATION_MAX_MS},
                                            {"-1", DURATION_FOREVER}};
    expect_written(duration_add_seconds, samples, COUNT_OF(samples));
}

TEST(timestamps_are_written_in_utc_with_milliseconds)
{
    static const struct sample samples[] = {{"1970-01-01T00:00:00.000Z", 0},
                                            {"2024-02-29T23:59:59.999Z", 1709251199999},
                                            {"2038-01-19T03:14:08.007Z", 2147483648007}};
    expect_written(duration_add_timestamp, samples, COUNT_OF(samples));
}
