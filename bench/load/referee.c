#include "bench/load/referee.h"

void referee_init(struct referee *referee, int capacity)
{
    *referee = (struct referee){.capacity = capacity, .highest_fence = REFEREE_NO_FENCE};
    TAILQ_INIT(&referee->waiting);
}

void referee_ask(struct referee *referee, struct claim *claim)
{
    claim->asked_at = ++referee->sends;
    claim->passed = false;
    claim->fence_floor = referee->highest_fence;
    TAILQ_INSERT_TAIL(&referee->waiting, claim, entry);
}

void referee_withdraw(struct referee *referee, struct claim *claim)
{
    TAILQ_REMOVE(&referee->waiting, claim, entry);
}

enum verdict referee_grant(struct referee *referee, struct claim *claim, int64_t fence)
{
    bool exclusive = referee->capacity == 1;
    struct claim *oldest = TAILQ_FIRST(&referee->waiting);
    bool overtook = exclusive && oldest->asked_at < claim->released_at;
    referee->passed += overtook && !oldest->passed;
    oldest->passed |= overtook;
    referee_withdraw(referee, claim);
    if (++referee->holders > referee->capacity) {
        return VERDICT_OVER_CAPACITY;
    }
    /* A semaphore's grants can arrive out of order, but none before it was asked for. */
    int64_t floor = exclusive ? referee->highest_fence : claim->fence_floor;
    if (fence != REFEREE_NO_FENCE && fence <= floor) {
        return VERDICT_STALE_FENCE;
    }
    if (fence > referee->highest_fence) {
        referee->highest_fence = fence;
    }
    return overtook ? VERDICT_OVERTOOK : VERDICT_FAIR;
}

void referee_release(struct referee *referee, struct claim *claim)
{
    referee->holders--;
    claim->released_at = ++referee->sends;
}
