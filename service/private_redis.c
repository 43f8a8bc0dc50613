/*
 * The server's life: the folder is locked once; then, until the service stops, the folder is
 * tidied, the server runs, dies, and runs again after a growing pause. The server shares the lock,
 * so the folder stays taken until both processes are gone.
 */
#include "service/private_redis.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET_NAME "redis.sock"

enum {
    FIRST_PAUSE_MS = 25,
    LONGEST_PAUSE_MS = 2000,
    STEADY_AFTER_MS = 5000,
    /* The server of a service that was just killed may need a moment to die. */
    LOCK_PATIENCE_MS = 1000,
    STOP_PATIENCE_MS = 3000,
    POLL_US = 2000,
    CHILD_LOCK_FD = 3,
    LOW_DISK_BYTES = 16 << 20,
};

struct private_redis {
    char *program;
    char *url;
    int folder;
    int lock;
    int output[2]; /* the pipe that every run of the server logs to */
    struct evbuffer *lines;
    struct event *output_event;
    struct event *exit_event;
    struct timer restart;
    pid_t pid; /* 0 between runs */
    int64_t started_ms;
    int64_t pause_ms;
};

/* clang-format off */
static const char *const server_options[] = {
    "--port", "0", "--unixsocket", SOCKET_NAME, "--unixsocketperm", "600", "--maxclients", "512",
    "--appendonly", "yes", "--appendfsync", "always", "--aof-load-truncated", "yes", "--save", "",
    /* Plain commands load in every version of Redis and Valkey, and always end in CRLF. */
    "--aof-use-rdb-preamble", "no",
    "--maxmemory-policy", "noeviction", "--loglevel", "warning",
};
/* clang-format on */

/* Redis logs its greeting, and advice that does not apply to a private server, as warnings. */
static const char *const routine_lines[] = {
    "oO0Oo",      "just started", "Configuration loaded", "Server initialized",
    "overcommit", "Transparent",  "TCP backlog",          "require authentication",
};

static char *find_program(void)
{
    static const char *const names[] = {"redis-server", "valkey-server"};
    const char *path = getenv("PATH");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (struct slice rest = slice_of(path ? path : "/usr/local/bin:/usr/bin"); rest.bytes;) {
            struct slice folder = slice_split(&rest, ':');
            char *program = memory_format("%.*s/%s", SLICE_ARGS(folder), names[i]);
            /* A relative entry would mean something else inside the data folder. */
            if (slice_starts_with(folder, "/") && access(program, X_OK) == 0) {
                return program;
            }
            free(program);
        }
    }
    return NULL;
}

static int open_folder(const char *path)
{
    char *partial = memory_strdup(path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0700);
        *slash = '/';
    }
    free(partial);
    if (mkdir(path, 0700) != 0 && errno != EEXIST) {
        return -1;
    }
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool take_folder(struct private_redis *redis, const char *path, struct buffer *error)
{
    redis->folder = open_folder(path);
    if (redis->folder >= 0) {
        redis->lock = openat(redis->folder, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    }
    if (redis->lock < 0) {
        buffer_format(error, "cannot use the data folder %s: %s; choose another with --data-dir",
                      path, strerror(errno));
        return false;
    }
    int64_t deadline_ms = clock_now_ms() + LOCK_PATIENCE_MS;
    while (flock(redis->lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) {
            buffer_format(error, "cannot lock the data folder %s: %s", path, strerror(errno));
            return false;
        }
        if (clock_now_ms() > deadline_ms) {
            buffer_format(error,
                          "the data folder %s is in use by another holdfast; give this one its own "
                          "--data-dir, or give both the same --redis to share locks",
                          path);
            return false;
        }
        usleep(POLL_US);
    }
    return true;
}

/* A path that fits neither a socket address nor a URL is reached through the open folder. */
static char *make_url(const char *path, int folder)
{
    char *real = realpath(path, NULL);
    bool plain =
        real && strlen(real) + sizeof "/" SOCKET_NAME < sizeof((struct sockaddr_un){0}).sun_path;
    for (const char *c = real; plain && *c; c++) {
        plain = *c > ' ' && *c <= '~' && !strchr("%?#@,:", *c);
    }
    char *url = plain ? memory_format("unix://%s/" SOCKET_NAME, real)
                      : memory_format("unix:///proc/self/fd/%d/" SOCKET_NAME, folder);
    free(real);
    return url;
}

/*
 * After a power cut a file can be longer than what reached the disk, with zeros for the rest. Redis
 * recovers from a cut-off command, but not from that. The zeros were never synced, so they hold
 * nothing that was acknowledged.
 */
static void trim_zeros(int folder, const char *name)
{
    int file = openat(folder, name, O_RDWR | O_CLOEXEC);
    if (file < 0) {
        return;
    }
    off_t size = lseek(file, 0, SEEK_END);
    off_t end = size;
    char last = '\0';
    while (end > 0 && pread(file, &last, 1, end - 1) == 1 && last == '\0') {
        end--;
    }
    if (end < size && ftruncate(file, end) == 0) {
        log_warn("private_redis_repaired", "file", name);
    }
    close(file);
}

static void tidy(int parent, const char *name)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = folder < 0 ? NULL : memory_check(fdopendir(folder));
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (fnmatch("temp-rewriteaof-*.aof", entry->d_name, 0) == 0) {
            unlinkat(folder, entry->d_name, 0);
        } else if (fnmatch("appendonly*.aof", entry->d_name, 0) == 0) {
            trim_zeros(folder, entry->d_name);
        }
    }
    if (listing) {
        closedir(listing);
    }
}

static _Noreturn void become_server(const struct private_redis *redis, pid_t service)
{
    const char *arguments[COUNT_OF(server_options) + 2] = {redis->program};
    memcpy(arguments + 1, server_options, sizeof server_options);
    /* Its own session keeps Ctrl-C from it while the service drains. */
    setsid();
    /* Everything acknowledged is already on disk, so it need not die gently. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    umask(077);
    setenv("LC_ALL", "C", 1); /* Redis refuses to start in a locale that is not installed */
    unsetenv("NOTIFY_SOCKET");
    if (getppid() == service && fchdir(redis->folder) == 0 &&
        dup2(redis->output[1], STDOUT_FILENO) >= 0 && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 &&
        dup2(redis->lock, CHILD_LOCK_FD) >= 0 && fcntl(CHILD_LOCK_FD, F_SETFD, 0) == 0) {
        closefrom(CHILD_LOCK_FD + 1);
        execv(redis->program, (char *const *)arguments);
    }
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", redis->program, strerror(errno));
    _exit(127);
}

static void restart_later(struct private_redis *redis, const char *reason)
{
    bool was_steady = clock_now_ms() - redis->started_ms > STEADY_AFTER_MS;
    redis->pause_ms = was_steady || !redis->pause_ms ? FIRST_PAUSE_MS : redis->pause_ms * 2;
    if (redis->pause_ms > LONGEST_PAUSE_MS) {
        redis->pause_ms = LONGEST_PAUSE_MS;
    }
    char pause[24];
    snprintf(pause, sizeof pause, "%dms", (int)redis->pause_ms);
    struct statvfs disk;
    bool full =
        fstatvfs(redis->folder, &disk) == 0 && disk.f_bavail * disk.f_frsize < LOW_DISK_BYTES;
    log_error("private_redis_exited", "reason", reason, "restart_in", pause, "hint",
              full ? "the disk of the data folder is full, or nearly" : NULL);
    redis->pid = 0;
    timer_start(&redis->restart, redis->pause_ms);
}

static void launch_cb(struct timer *timer)
{
    struct private_redis *redis = CONTAINER_OF(timer, struct private_redis, restart);
    tidy(redis->folder, ".");
    tidy(redis->folder, "appendonlydir"); /* from Redis 7 */
    pid_t service = getpid();
    redis->started_ms = clock_now_ms();
    redis->pid = fork();
    if (redis->pid == 0) {
        become_server(redis, service);
    }
    if (redis->pid < 0) {
        restart_later(redis, strerror(errno));
        return;
    }
    char pid[16];
    snprintf(pid, sizeof pid, "%d", redis->pid);
    log_info("private_redis_started", "pid", pid, "program", redis->program);
}

static void log_server_line(const char *line)
{
    enum log_level level = *line ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG;
    for (size_t i = 0; i < COUNT_OF(routine_lines); i++) {
        level = strstr(line, routine_lines[i]) ? LOG_LEVEL_DEBUG : level;
    }
    const char *after_stamp = strstr(line, " # ");
    log_at(level, "private_redis_said", "message", after_stamp ? after_stamp + 3 : line);
}

static void output_cb(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct private_redis *redis = context;
    while (evbuffer_read(redis->lines, fd, -1) > 0) {
        for (char *line; (line = evbuffer_readln(redis->lines, NULL, EVBUFFER_EOL_LF));) {
            log_server_line(line);
            free(line);
        }
    }
}

static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* Until the server is reaped its group id cannot be reused, so this hits only its own children. */
static int kill_and_reap(pid_t pid)
{
    int status = 0;
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

static void exit_cb(evutil_socket_t signal_number, short what, void *context)
{
    (void)signal_number;
    struct private_redis *redis = context;
    if (!redis->pid || !has_exited(redis->pid)) {
        return;
    }
    int status = kill_and_reap(redis->pid);
    output_cb(redis->output[0], what, redis);
    char *reason = WIFSIGNALED(status) ? memory_format("signal %d", WTERMSIG(status))
                                       : memory_format("exit status %d", WEXITSTATUS(status));
    restart_later(redis, reason);
    free(reason);
}

static bool watch(struct private_redis *redis, struct buffer *error)
{
    if (pipe2(redis->output, O_CLOEXEC) != 0) {
        buffer_format(error, "cannot start redis-server: %s", strerror(errno));
        return false;
    }
    evutil_make_socket_nonblocking(redis->output[0]);
    redis->lines = memory_check(evbuffer_new());
    redis->output_event = memory_check(
        event_new(loop_base(), redis->output[0], EV_READ | EV_PERSIST, output_cb, redis));
    redis->exit_event = memory_check(evsignal_new(loop_base(), SIGCHLD, exit_cb, redis));
    event_add(redis->output_event, NULL);
    event_add(redis->exit_event, NULL);
    return true;
}

struct private_redis *private_redis_start(const char *data_dir, struct buffer *error)
{
    struct private_redis *redis = memory_alloc(sizeof *redis);
    *redis = (struct private_redis){.program = find_program(), .folder = -1, .lock = -1};
    timer_init(&redis->restart, launch_cb);
    if (!redis->program) {
        buffer_add_text(error, "redis-server is not on PATH; install it (or valkey-server), or "
                               "name a running Redis with --redis");
    }
    if (!redis->program || !take_folder(redis, data_dir, error) || !watch(redis, error)) {
        private_redis_stop(redis);
        return NULL;
    }
    redis->url = make_url(data_dir, redis->folder);
    launch_cb(&redis->restart);
    return redis;
}

const char *private_redis_url(const struct private_redis *redis)
{
    return redis->url;
}

static void stop_server(pid_t pid)
{
    int64_t deadline_ms = clock_now_ms() + STOP_PATIENCE_MS;
    kill(pid, SIGTERM);
    while (!has_exited(pid) && clock_now_ms() < deadline_ms) {
        usleep(POLL_US);
    }
    kill_and_reap(pid);
}

void private_redis_stop(struct private_redis *redis)
{
    if (!redis) {
        return;
    }
    timer_stop(&redis->restart);
    if (redis->pid) {
        stop_server(redis->pid);
    }
    if (redis->lines) {
        event_free(redis->exit_event);
        event_free(redis->output_event);
        evbuffer_free(redis->lines);
        close(redis->output[0]);
        close(redis->output[1]);
    }
    if (redis->lock >= 0) {
        close(redis->lock);
    }
    if (redis->folder >= 0) {
        close(redis->folder);
    }
    free(redis->program);
    free(redis->url);
    free(redis);
}
