/* The load generator: reads a plan as JSON on standard input, and prints what it measured. */
#include "base/memory.h"
#include "bench/load/run.h"

#include <signal.h>
#include <stdlib.h>

static json_t *latency_json(const char *name, const struct histogram *histogram)
{
    return json_pack("{ss sI sI sI}", "name", name, "count", (json_int_t)histogram->count, "p50_us",
                     (json_int_t)histogram_quantile_us(histogram, 0.5), "p99_us",
                     (json_int_t)histogram_quantile_us(histogram, 0.99));
}

static json_t *tally_json(const struct plan *plan, const struct tally *tally)
{
    json_t *steps = json_array();
    for (size_t i = plan->setup_count; i < plan->step_count; i++) {
        json_array_append_new(steps, latency_json(plan->steps[i].name, &tally->steps[i]));
    }
    return json_pack("{sI sI sI sI sI so so}", "finished", (json_int_t)tally->finished,
                     "measured_us", (json_int_t)tally->measured_us, "refused",
                     (json_int_t)tally->refused, "overtakes", (json_int_t)tally->overtakes,
                     "passed", (json_int_t)tally->passed, "cycles",
                     latency_json("cycle", &tally->cycles), "steps", steps);
}

int main(void)
{
    static struct plan plan;
    static struct tally tally;
    signal(SIGPIPE, SIG_IGN);
    plan_read(&plan, stdin);
    run_plan(&plan, &tally);

    json_t *report = memory_check(tally_json(&plan, &tally));
    json_dumpf(report, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(report);
    json_decref(plan.source);
    return EXIT_SUCCESS;
}
