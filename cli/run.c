/*
 * `holdfast run`. The lease is queued for (claim_acquire.c), and a guard (guard.c) is made while
 * the service is answering. Then the command begins (job.c), and the lease is kept (claim.c) until
 * the command ends or must be ended. Only then is the lease given up.
 */
#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/claim.h"
#include "cli/command.h"
#include "cli/guard.h"
#include "cli/job.h"
#include "cli/signals.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#define OPTION(field) offsetof(struct claim_options, field)
#define WEEK_MS (7 * DURATION_DAY_MS)

enum {
    MOST_PERMITS = 1000000,
    LABEL_SIZE = 257,
    /* From TERM to KILL, for what an interrupted command leaves behind. */
    LEFTOVER_GRACE_MS = 5000,
    LOST_RELEASE_PATIENCE_MS = 500,
};

struct run {
    struct claim claim;
    struct job job;
    struct guard guard;
};

/* clang-format off */
static const struct flag_group lease_flags = {"The lease", (const struct flag[]){
    {"wait", "DURATION", FLAG_DURATION, OPTION(wait_ms), .preset = "forever",
     .min = 0, .max = DURATION_MAX_MS, .unbounded = "forever",
     .help = "How long to queue. 0 tries once."},
    {"ttl", "DURATION", FLAG_DURATION, OPTION(ttl_ms), .preset = "30s",
     .min = CLAIM_MIN_TTL_MS, .max = WEEK_MS,
     .help = "Length of the lease, which is renewed while the command runs. The command survives "
             "an outage of half as long."},
    {"at-least", "DURATION", FLAG_DURATION, OPTION(at_least_ms), .preset = "0",
     .min = 0, .max = WEEK_MS,
     .help = "Keep the lease this long even if the command ends sooner."},
    {"label", "TEXT", FLAG_TEXT, OPTION(label), .otherwise = "host, process id and program",
     .help = "What ls and show say about this holder."},
    {"shared", NULL, FLAG_SWITCH, OPTION(shared),
     .help = "Hold the lock together with other shared holders."},
    {"semaphore", NULL, FLAG_SWITCH, OPTION(semaphore),
     .help = "Take permits of a semaphore instead of a lock."},
    {"limit", "N", FLAG_COUNT, OPTION(limit), .min = 1, .max = MOST_PERMITS,
     .help = "The semaphore's size, if none was configured. Implies --semaphore."},
    {"permits", "N", FLAG_COUNT, OPTION(permits), .otherwise = "1", .min = 1, .max = MOST_PERMITS,
     .help = "How many permits to take at once. Implies --semaphore."},
    {"reconnect", "DURATION", FLAG_DURATION, OPTION(reconnect_ms), .preset = "1m",
     .min = 0, .max = DURATION_MAX_MS, .unbounded = "forever",
     .help = "While queueing, how long to keep trying a service that has gone away."},
    {0},
}};
/* clang-format on */

static void make_label(char label[LABEL_SIZE], const char *program)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    snprintf(label, LABEL_SIZE, "%s:%d %s", host, getpid(), basename(program));
    /* A file's name may be any bytes, and may have been cut within a character. */
    for (size_t size = strlen(label); !text_is_printable(slice_make(label, size));) {
        label[--size] = '\0';
    }
}

/* Runs in the guard's process, when `holdfast run` was killed or stopped. */
static void guard_ended_cb(void *context, int64_t since_ms)
{
    struct claim *claim = context;
    remote_disown(claim->remote, &claim->call);
    claim->signals = -1;
    claim->granted_ms = since_ms;
    claim_finish(claim, claim->options->remote.timeout_ms);
}

static int cannot_start(void)
{
    command_say("cannot start the command: %s", strerror(errno));
    return EX_OSERR;
}

static bool start_guard_cb(struct claim *claim)
{
    bool started =
        guard_start(&CONTAINER_OF(claim, struct run, claim)->guard, guard_ended_cb, claim);
    if (!started) {
        cannot_start();
    }
    return started;
}

static void supervise(struct run *run)
{
    struct claim *claim = &run->claim;
    while (!run->job.ended && !claim->lost && !guard_is_due(&run->guard)) {
        /* Forwarding comes after that check, so a suspended command resumes only with its lease. */
        for (int number; (number = signals_next(claim->signals));) {
            job_forward(&run->job, number);
        }
        job_poll(&run->job);
        if (!run->job.ended) {
            claim_keep(claim, guard_time_left_ms(&run->guard));
            guard_extend(&run->guard, claim->expires_ms, claim->options->ttl_ms);
        }
    }
}

static int stop_for_loss(struct run *run)
{
    struct claim *claim = &run->claim;
    const char *heard = claim->lost;
    bool gone = guard_end_group(&run->guard, heard ? GUARD_HASTY_GRACE_MS : INT64_MAX);
    guard_dismiss(&run->guard);
    job_reclaim_terminal(&run->job);
    command_say("lost the lease on %s: %s; %s", claim->options->name,
                heard ? heard : "it could not be renewed in time",
                gone ? "the command was stopped" : "some of the command could not be killed");
    if (gone && !heard) {
        claim_finish(claim, LOST_RELEASE_PATIENCE_MS);
    }
    return EX_SOFTWARE;
}

static int finish(struct run *run)
{
    struct claim *claim = &run->claim;
    /* What a command leaves running by choice is its own affair. This one had no choice. */
    bool cut_short = run->job.told_to_end || WIFSIGNALED(run->job.wait_status);
    bool gone = !cut_short || guard_end_group(&run->guard, LEFTOVER_GRACE_MS);
    guard_dismiss(&run->guard);
    job_reclaim_terminal(&run->job);
    int64_t left_ms = MAX(claim->expires_ms - guard_now_ms(), LOST_RELEASE_PATIENCE_MS);
    if (!gone || !claim_finish(claim, MIN(left_ms, claim->options->remote.timeout_ms))) {
        command_say("could not give up the lease on %s; it will run out by itself",
                    claim->options->name);
    }
    if (claim->lost) {
        command_say("lost the lease on %s before the command ended: %s", claim->options->name,
                    claim->lost);
        return EX_SOFTWARE;
    }
    return job_exit_status(&run->job);
}

static int hold_and_run(struct run *run, char **words)
{
    struct claim *claim = &run->claim;
    int status = claim_acquire(claim, start_guard_cb);
    if (status != EX_OK) {
        return status;
    }
    guard_extend(&run->guard, claim->expires_ms, claim->options->ttl_ms);
    if (!job_begin(&run->job, words, claim->fence, &run->guard)) {
        status = cannot_start();
        claim->granted_ms = 0; /* --at-least is for a command that ran */
        claim_finish(claim, claim->options->remote.timeout_ms);
        return status;
    }
    supervise(run);
    return run->job.ended && !guard_is_due(&run->guard) ? finish(run) : stop_for_loss(run);
}

static int run_under_lease(const struct claim_options *options, struct remote *remote, char **words)
{
    struct run run = {0};
    job_init(&run.job);
    int signals = signals_take();
    claim_init(&run.claim, options, remote, signals);
    int status = signals >= 0 ? hold_and_run(&run, words) : cannot_start();
    claim_free(&run.claim);
    guard_free(&run.guard);
    job_report_interrupt(&run.job, status);
    return status;
}

/* Returns what is wrong with the command line, or NULL. */
static const char *complete_options(struct claim_options *options, const struct flags *flags)
{
    options->name = flags->operands[0];
    options->semaphore |= options->limit || options->permits;
    if (flags->operand_count != 1 || !flags->rest || !flags->rest[0]) {
        return "run takes NAME -- COMMAND...";
    }
    if (!*options->name || !text_is_printable(slice_of(options->name))) {
        return "NAME must be UTF-8 text without control characters, and not empty";
    }
    return options->shared && options->semaphore ? "--shared is for locks, not semaphores" : NULL;
}

static int run(const struct command *command, char **words)
{
    struct claim_options options = {0};
    struct flags flags;
    struct remote remote = {0};
    char label[LABEL_SIZE];
    int status = command_parse(command, words, &options, &flags);
    const char *flaw = status == COMMAND_PROCEED ? complete_options(&options, &flags) : NULL;
    if (status == COMMAND_PROCEED && (flaw || !remote_open(&remote, &options.remote))) {
        status = command_misused(command, "%s", flaw ? flaw : REMOTE_BAD_URL);
    } else if (status == COMMAND_PROCEED) {
        make_label(label, flags.rest[0]);
        options.label = options.label ? options.label : label;
        status = run_under_lease(&options, &remote, flags.rest);
    }
    remote_close(&remote);
    flags_free(&flags);
    return status;
}

/* clang-format off */
const struct command run_command = {
    .name = "run",
    .operands = "NAME -- COMMAND...",
    .summary = "Run a command while holding a lock or permits",
    .description = "Queues for NAME, runs the command with HOLDFAST_FENCE set, and releases when "
                   "it ends. If the lease cannot be confirmed, the command's process group gets "
                   "TERM and then KILL before the lease can have run out. The exit status is the "
                   "command's, or 64 (usage), 69 (service unreachable), 70 (lease lost) or 75 (not "
                   "acquired in time).",
    .groups = (const struct flag_group *const[]){&lease_flags, &remote_flags, NULL},
    .examples = (const struct example[]){
        {"One deploy at a time", "holdfast run deploy -- ./deploy.sh"},
        {"A cron job on many hosts that runs once",
         "holdfast run --wait 0 --at-least 1m report -- ./report.sh"},
        {"At most four builds at a time", "holdfast run --semaphore --limit 4 builds -- make"},
        {0}},
    .run = run,
};
/* clang-format on */
