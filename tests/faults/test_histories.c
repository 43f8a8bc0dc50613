/* The history checker at work. tests/faults/soak.sh runs the schedule on each topology. */
#include "tests/faults/schedule.h"
#include "tests/faults/workload.h"
#include "tests/support/support.h"

#include <inttypes.h>

enum {
    OPERATIONS_DURING_SPLIT = 3000
};

static int64_t setting(const char *name)
{
    int64_t value = 0;
    require(slice_to_integer(slice_of(getenv(name)), &value), "set %s to a number", name);
    return value;
}

static bool has_schedule(void)
{
    return getenv("HOLDFAST_TEST_FAULTS") != NULL;
}

/* The timeouts are short, so that outages of a second or two run into them. */
static struct workload *start_workload(struct deployment *deployment, unsigned seed,
                                       const char *replica_acks)
{
    struct instance *instances[WORKLOAD_INSTANCES];
    for (int i = 0; i < WORKLOAD_INSTANCES; i++) {
        instances[i] = deployment_add_instance(
            deployment, ARGS("--redis-timeout", "1s", "--redis-connect-timeout", "500ms",
                             "--restart-grace", "2s", "--replica-acks", replica_acks,
                             "--redis-connections", textf("%d", 1 + i % 2)));
    }
    struct workload *workload = workload_start(instances, seed);
    workload_await_grants(workload);
    return workload;
}

/* The test's own folder does not outlast it. */
static const char *save_evidence(const char *name, const struct history *history,
                                 const struct schedule *schedule)
{
    FILE *file = fopen(scratch_path("history.txt"), "we");
    require(file, "cannot write the history");
    history_write(history, file);
    fclose(file);
    scratch_file("faults.txt", buffer_slice(&schedule->log).bytes);
    const char *folder = textf("%s-%s", instance_program(), name);
    CHILD_RUN(.argv = ARGS("cp", "-RT", scratch_path("."), folder));
    return folder;
}

static int64_t count_done(const struct history *history, enum action action)
{
    int64_t count = 0;
    for (size_t i = 0; i < history->count; i++) {
        count += history->operations[i].action == action &&
                 history->operations[i].outcome == OUTCOME_DONE;
    }
    return count;
}

TEST(a_schedule_of_faults_breaks_no_guarantee, .only_if = has_schedule, .timeout_s = 24 * 3600)
{
    const char *name = getenv("HOLDFAST_TEST_TOPOLOGY");
    int64_t faults = setting("HOLDFAST_TEST_FAULTS");
    int64_t operations = setting("HOLDFAST_TEST_OPERATIONS");
    unsigned seed = (unsigned)setting("HOLDFAST_TEST_SEED");
    struct deployment_options options = deployment_options_named(name);
    options.faults = true;
    options.durable = options.topology == TOPOLOGY_SINGLE || options.topology == TOPOLOGY_REDLOCK;
    struct schedule schedule = {.deployment = deployment_start(&options),
                                .dice = dice_new(seed, 0)};
    struct workload *workload = start_workload(schedule.deployment, seed, "all");

    int64_t inflicted = 0;
    for (; inflicted < faults || workload_served(workload) < operations; inflicted++) {
        schedule_step(&schedule);
        workload_await_grants(workload);
    }

    struct history history = workload_finish(workload);
    struct verdict verdict = history_check(&history);
    printf("%s: %" PRId64 " operations, %" PRId64 " faults, %zu violations (seed %u; %" PRId64
           " grants, %" PRId64 " session writes, %" PRId64 " logouts)\n",
           name, workload_served(workload), inflicted, verdict.total, seed,
           count_done(&history, ACTION_ACQUIRE), count_done(&history, ACTION_WRITE),
           count_done(&history, ACTION_LOG_OUT) + count_done(&history, ACTION_LOG_OUT_EVERYWHERE));
    require(verdict.total == 0, "the history and the logs are in %s\n%s",
            save_evidence(textf("history-%s-%u", name, seed), &history, &schedule),
            verdict.report.bytes);
    for (enum action action = 0; action <= ACTION_LOG_OUT_EVERYWHERE; action++) {
        require(count_done(&history, action) > 0, "action %d never succeeded", action);
    }
    history_free(&history);
    schedule_free(&schedule);
}

static void work_on_both_sides(void *workload)
{
    workload_await_grants(workload);
    int64_t until = workload_served(workload) + OPERATIONS_DURING_SPLIT;
    WAIT_UNTIL(workload_served(workload) > until);
}

TEST(without_replica_acks_the_checker_catches_a_double_grant)
{
    struct schedule schedule = {
        .deployment = DEPLOYMENT_START(.topology = TOPOLOGY_SENTINEL, .faults = true),
        .dice = dice_new(1, 0),
    };
    struct workload *workload = start_workload(schedule.deployment, 1, "0");
    schedule_split_brain(&schedule, work_on_both_sides, workload);

    struct history history = workload_finish(workload);
    struct verdict verdict = history_check(&history);
    require(verdict.counts[VIOLATION_EXCLUSION] > 0, "no double grant in %zu operations",
            history.count);
    require(verdict.counts[VIOLATION_LOST_WRITE] > 0, "no lost write in %zu operations",
            history.count);
    buffer_free(&verdict.report);
    history_free(&history);
    schedule_free(&schedule);
}
