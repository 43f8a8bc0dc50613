#include "tests/cli/cli.h"

#include <stdlib.h>
#include <unistd.h>

struct test_redis *redis;
struct instance *service;

struct instance *cli_add_service(void)
{
    return INSTANCE_START(.redis = redis->url);
}

void cli_start_service(void)
{
    redis = TEST_REDIS_START(0);
    service = cli_add_service();
    setenv("HOLDFAST_URL", service->target.url, 1);
}

struct child *cli_start(const char *const *words, const char *const *env)
{
    return CHILD_START(.argv = args_join(ARGS(instance_program()), words), .env = env,
                       .folder = scratch_path("."), .own_session = true);
}

const char *expect_exit_at(struct place place, struct child *child, int status)
{
    if (child_wait(child)->status != status) {
        fail_at(place, "exit status %d, not %d: %s", child->status, status, child_stderr(child));
    }
    return child_stderr(child);
}

const char *cli_output_at(struct place place, struct child *child)
{
    expect_exit_at(place, child, 0);
    return child_stdout(child);
}

bool cli_file_exists(const char *name)
{
    return access(scratch_path(name), F_OK) == 0;
}

void cli_wait_for_file(const char *name)
{
    WAIT_UNTIL(strchr(scratch_read(scratch_path(name)), '\n'));
}

bool cli_process_runs(pid_t pid)
{
    const char *state = strrchr(scratch_read(textf("/proc/%d/stat", pid)), ')');
    return state && state[2] != 'Z' && state[2] != 'X';
}

int64_t cli_lock_count(const char *name, const char *count)
{
    struct http_call *call = HTTP(service, "GET", textf("/v1/locks/%s", percent_encoded(name)));
    return member_integer(http_call_json(expect_status(call, 200)), count);
}

json_t *cli_take_lock(const char *name, const char *label)
{
    const char *path =
        textf("/v1/locks/%s/leases?ttl=1m&label=%s", percent_encoded(name), percent_encoded(label));
    return http_call_json(expect_status(HTTP(service, "POST", path), 201));
}

void cli_release_lock(json_t *lease)
{
    const char *path = textf("/v1/locks/%s/leases/%s", percent_encoded(member_text(lease, "name")),
                             member_text(lease, "lease"));
    expect_status(HTTP(service, "DELETE", path), 204);
}
