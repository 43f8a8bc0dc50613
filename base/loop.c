#include "base/loop.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    /* A due time that has always passed. */
    DEFERRED = 1,
    /* Background callbacks between two looks at the sockets. */
    BACKGROUND_HELPING = 16,
};

static struct event_base *base;

struct event_base *loop_base(void)
{
    if (!base) {
        struct event_config *config = memory_check(event_config_new());
        event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
        event_config_require_features(config, EV_FEATURE_EARLY_CLOSE);
        event_config_set_max_dispatch_interval(config, NULL, BACKGROUND_HELPING, LOOP_BACKGROUND);
        base = memory_check(event_base_new_with_config(config));
        event_base_priority_init(base, LOOP_BACKGROUND + 1);
        event_config_free(config);
    }
    return base;
}

void loop_free(void)
{
    if (base) {
        event_base_free(base);
        base = NULL;
    }
}

static void timer_event_cb(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct timer *timer = context;
    /* libevent's clock is coarser than ours. */
    if (timer->due_ms != DEFERRED && clock_now_ms() < timer->due_ms) {
        timer_start_at(timer, timer->due_ms);
        return;
    }
    timer->due_ms = 0;
    timer->fire(timer);
}

void timer_init(struct timer *timer, timer_cb *fire)
{
    evtimer_assign(&timer->event, loop_base(), timer_event_cb, timer);
    timer->fire = fire;
    timer->due_ms = 0;
}

void timer_init_background(struct timer *timer, timer_cb *fire)
{
    timer_init(timer, fire);
    event_priority_set(&timer->event, LOOP_BACKGROUND);
}

static void arm(struct timer *timer, int64_t now_ms, int64_t delay_ms)
{
    delay_ms = delay_ms > 0 ? delay_ms : 0;
    timer->due_ms = now_ms + delay_ms;
    evtimer_add(&timer->event, (&(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000}));
}

void timer_start_at(struct timer *timer, int64_t due_ms)
{
    int64_t now_ms = clock_now_ms();
    arm(timer, now_ms, due_ms - now_ms);
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    arm(timer, clock_now_ms(), delay_ms);
}

void timer_start_within(struct timer *timer, int64_t delay_ms)
{
    int64_t now_ms = clock_now_ms();
    /* One that is overdue may still be waiting for libevent's clock to tick. */
    if (!timer->due_ms || timer->due_ms > now_ms + delay_ms ||
        (delay_ms == 0 && timer->due_ms != DEFERRED)) {
        arm(timer, now_ms, delay_ms);
    }
}

void timer_defer(struct timer *timer)
{
    if (timer->due_ms != DEFERRED) {
        timer->due_ms = DEFERRED;
        event_active(&timer->event, EV_TIMEOUT, 0);
    }
}

void timer_stop(struct timer *timer)
{
    if (timer->due_ms) {
        evtimer_del(&timer->event);
        timer->due_ms = 0;
    }
}
