#include "tests/abuse/victim.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum {
    CALM_WINDOW_MS = 400
};

struct test_redis *redis;
struct instance *service;

void victim_start(const char *const *flags)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    /* AddressSanitizer would hold on to 256 MiB of freed memory. */
    const char *given = getenv("ASAN_OPTIONS");
    const char *sanitizer = textf("ASAN_OPTIONS=%s:quarantine_size_mb=16", given ? given : "");
    redis = TEST_REDIS_START(0);
    service = INSTANCE_START(.redis = redis->url, .flags = flags, .env = ARGS(sanitizer));
}

void victim_expect_serving(void)
{
    const char *lease = "/v1/locks/bystander/leases/bystander-lease-id";
    expect_status(HTTP(service, "PUT", lease), 201);
    expect_status(HTTP(service, "POST", textf("%s/renew", lease)), 200);
    expect_status(HTTP(service, "DELETE", lease), 204);
}

static int64_t processor_ms(void)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    require(clock_getcpuclockid(service->child->pid, &clock) == 0 &&
                clock_gettime(clock, &used) == 0,
            "the service is gone");
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

/* Work that is still in hand may fill one window, but only spinning fills them all. */
static bool is_calm(void)
{
    int64_t before_ms = processor_ms();
    wait_for_ms(CALM_WINDOW_MS);
    return processor_ms() - before_ms < CALM_WINDOW_MS / 10;
}

void victim_expect_calm(void)
{
    WAIT_WITHIN(10 * (int64_t)CALM_WINDOW_MS, is_calm());
}

void victim_expect_memory_below(int64_t mib)
{
    const char *status = scratch_read(textf("/proc/%d/status", service->child->pid));
    const char *line = strstr(status, "VmHWM:");
    require(line, "the service is gone");
    long long peak_mib = strtoll(line + strlen("VmHWM:"), NULL, 10) / 1024;
    require(peak_mib < mib, "the service has used %lld MiB", peak_mib);
}

int victim_count_descriptors(void)
{
    DIR *folder = opendir(textf("/proc/%d/fd", service->child->pid));
    require(folder, "the service is gone");
    int count = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

int64_t victim_count(const char *name, const char *what)
{
    json_t *lock = expect_reply(HTTP(service, "GET", textf("/v1/locks/%s", name)), 200, "{}");
    return member_integer(lock, what);
}
