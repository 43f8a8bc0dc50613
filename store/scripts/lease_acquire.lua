-- Acquires a lease, or joins the queue. Running it again for the same ticket changes nothing.
--
-- ARGV[2]  the request: ticket, ttl, id, terms
-- ARGV[3]  how long before the deadline the request began, its `limit` or 0, whether it may wait,
--          whether its id is known to be new, and whether the service has sent it before
-- Returns  the fence alone for a free lock; otherwise see commit.lua, with one of:
--          granted, joined (re-entry), held (by an earlier request) and the fence; queued and the
--          place; again; busy; or a problem code
--#include bucket
if grace then
    return redis.error_reply('GRACE nothing is granted yet')
end

if is_lock and stored_counters and not stored_header then
    local ttl = struct.unpack('>d', ARGV[2], 9)
    redis.call('HSET', LEASES, '#', struct.pack(COUNTERS, FORMAT, next_fence, restored), name,
        struct.pack(RECORD, HELD, 0, now + ttl, next_fence, now, now, me) .. ARGV[2])
    return next_fence
end

--#include commit
local age, limit, may_wait, new_id, resumed = struct.unpack('>ddBBB', ARGV[3])
local repeated = retried or resumed == 1
local born = repeated and deadline - age or now
local request = decode_record(struct.pack(RECORD, WAITING, 0, 0, 0, 0, born, me) .. ARGV[2])

-- The newest request for an id owns it. A lease that an earlier request may have delivered is
-- `adopted`, and no clean-up after this one releases it.
local function take_over(r)
    local mine = r.instance == me and r.ticket == request.ticket
    if r.terms ~= request.terms then
        return commit('lease_id_in_use')
    elseif not mine and repeated and r.born > born then
        return commit('moved')
    end
    take(r)
    if not mine then
        tell(r, 'moved')
        r.instance, r.ticket, r.born, r.adopted = me, request.ticket, born, r.state == HELD and 1 or 0
    end
    if r.state == HELD then
        r.ttl, r.expires = request.ttl, now + request.ttl
        put(r)
        return commit(r.adopted == 1 and 'held' or 'granted', r.order)
    elseif r.state == OFFERED then
        grant(r)
        return commit('granted', r.order)
    elseif may_wait == 1 then
        put(r)
        return commit('queued', r.order)
    end
    settle()
    return commit('busy')
end

local function check_limit()
    if lock.configured == 0 and lock.used + lock.queued == 0 then
        lock.limit = limit
    end
    if lock.limit == 0 then
        return 'no_semaphore'
    elseif lock.configured == 0 and limit ~= 0 and limit ~= lock.limit then
        return more and 'again' or 'limit_mismatch'
    end
    return request.permits > lock.limit and 'exceeds_limit'
end

settle()
local notice = repeated and lock.mail > 0 and find(notice_id(me, request.ticket))
if notice then
    take(notice)
    return commit(NOTICES[notice.order])
end

local earlier = (new_id == 0 or repeated) and find(request.id)
if earlier and earlier.state == HELD and earlier.expires <= now then
    return commit('again')
elseif earlier then
    return take_over(earlier)
end

local fault = not is_lock and check_limit()
if fault then
    return commit(fault)
end

local joins = reenters(request)
if joins and more then
    return commit('again')
elseif joins or (lock.queued == 0 and fits(request)) then
    grant(request)
    return commit(joins and 'joined' or 'granted', request.order)
elseif may_wait == 0 then
    return commit(more and 'again' or 'busy')
elseif lock.queued >= 100000 then
    return commit('queue_full')
end
lock.last_order = math.max(lock.last_order + 1, now_us)
request.order = lock.last_order
put(request)
return commit('queued', request.order)
