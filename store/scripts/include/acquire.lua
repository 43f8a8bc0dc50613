-- Acquires a lease, or joins the queue, on a name that is open and settled. Doing it again for the
-- same ticket changes nothing.
--
-- packed   the request: ticket, ttl, id, terms
-- options  how long before the deadline the request began, its `limit` or 0, whether it may wait,
--          whether its id is known to be new, and whether the service has sent it before
-- briefly  leaves out the word `queued` for a new request, which no event can be about yet
-- Returns  granted, joined (re-entry) or held (by an earlier request), and the fence; queued, and
--          the place; busy; moved; again; or a problem code
--#include engine
local MOST_WAITERS = 100000

-- The newest request for an id owns it. A lease that an earlier request may have delivered is
-- `adopted`, and no clean-up after this one releases it.
local function take_over(r, request, repeated, may_wait)
    local mine = r.instance == me and r.ticket == request.ticket
    if terms_of(r) ~= terms_of(request) then
        return 'lease_id_in_use'
    elseif not mine and repeated and r.born > request.born then
        return 'moved'
    end
    take(r)
    if not mine then
        tell(r, 'moved')
        r.instance, r.ticket, r.born = me, request.ticket, request.born
        r.adopted = r.state == HELD and 1 or 0
    end
    if r.state == HELD then
        r.ttl, r.expires = request.ttl, now + request.ttl
        put(r)
        return r.adopted == 1 and 'held' or 'granted', r.order
    elseif r.state == OFFERED then
        grant(r)
        return 'granted', r.order
    elseif may_wait == 1 then
        put(r)
        return 'queued', r.order
    end
    settle()
    return 'busy'
end

local function check_limit(permits, limit)
    if lock.configured == 0 and lock.used + lock.queued == 0 then
        lock.limit = limit
    end
    if lock.limit == 0 then
        return 'no_semaphore'
    elseif lock.configured == 0 and limit ~= 0 and limit ~= lock.limit then
        return more and 'again' or 'limit_mismatch'
    end
    return permits > lock.limit and 'exceeds_limit'
end

local function acquire(packed, options, briefly)
    local age, limit, may_wait, new_id, resumed = struct.unpack('>ddBBB', options)
    local repeated = retried or resumed == 1
    local born = repeated and deadline - age or now
    local request = new_record(packed, 1, WAITING, 0, 0, 0, 0, born, me)

    local notice = repeated and lock.mail > 0
        and find(struct.pack(NOTICE_ID, '!', me, request.ticket))
    if notice then
        take(notice)
        return notice.caller
    end
    local earlier = (new_id == 0 or repeated) and find(request.id)
    if earlier and earlier.state == HELD and earlier.expires <= now then
        return 'again'
    elseif earlier then
        return take_over(earlier, request, repeated, may_wait)
    end
    local fault = not is_lock and check_limit(request.permits, limit)
    if fault then
        return fault
    end

    local joins = reenters(request)
    if joins and more then
        return 'again'
    elseif joins or (lock.queued == 0 and fits(request)) then
        grant(request)
        return joins and 'joined' or 'granted', request.order
    elseif may_wait == 0 then
        return more and 'again' or 'busy'
    elseif lock.queued >= MOST_WAITERS then
        return 'queue_full'
    end
    lock.last_order = math.max(lock.last_order + 1, now_us)
    request.order = lock.last_order
    put(request)
    return (repeated or not briefly) and 'queued', request.order
end
