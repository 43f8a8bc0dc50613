-- The rules that locks, shared locks and semaphores share: who fits, and who is next.
--#include records
local BUDGET = 128 -- records that one call may work through; the reply says if there are more
local LAPSE_MS = 3000 -- for an instance to claim an offer or answer a probe; it polls in half that
local NOTICE_MS = 60000
local NOTICE_ID = '>c1c16d' -- '!', instance, ticket. What it says is in its `caller`

-- Running a script is this instance's sign of life.
local function open(leases, new_name)
    load(leases, new_name)
    events, hints, more, soonest_before = {}, {}, false, lock.soonest
    if lock.probed == me then
        lock.probed, lock.probe_ends = '', NEVER
    end
    if lock.dead ~= '' then
        lock.dead = string.gsub(lock.dead, me .. ' ', '')
    end
end

local function hint(instance, what, ticket)
    local message = struct.pack('>Hc0dc0', #what, what, ticket, name)
    if hints[#hints - 1] ~= instance or hints[#hints] ~= message then
        hints[#hints + 1] = instance
        hints[#hints + 1] = message
    end
end

-- Tells a record's instance what became of it. A holder that misses the hint finds out when it
-- next renews. A waiter would take it for a lost place and queue again, so it gets a notice.
local function tell(r, what)
    if r.instance == me then
        events[#events + 1] = struct.pack('>Hc0ddHc0', #what, what, r.ticket, r.order, #r.id, r.id)
    elseif r.state == HELD then
        hint(r.instance, what, r.ticket)
    else
        local id = struct.pack(NOTICE_ID, '!', r.instance, r.ticket)
        put(new_record(struct.pack('>ddHc0ddBHc0', r.ticket, 0, #id, id, 0, 0, 0, #what, what), 1,
            NOTICE, 0, now + NOTICE_MS, r.order, 0, 0, r.instance))
        hint(r.instance, 'poll', 0)
    end
end

local function reenters(r)
    return r.mode == REENTRANT and lock.holding > 0 and string.sub(lock.owner, 9) == r.caller
end

local function fits(r)
    return lock.used + r.permits <= lock.limit or (r.mode == SHARED and lock.shared == 1)
        or reenters(r)
end

-- `r` is not in place: it is new, or has been taken.
local function grant(r)
    if reenters(r) then
        r.order = struct.unpack('>d', lock.owner)
    else
        counter = fence_after(counter, restored)
        r.order = counter
    end
    r.state, r.acquired, r.expires = HELD, now, now + r.ttl
    put(r)
end

local function mark_dead(instance)
    if instance ~= me and not string.find(lock.dead, instance, 1, true) then
        lock.dead = string.sub(lock.dead, -17 * 15) .. instance .. ' '
    end
end

local function drop_expired()
    if lock.probe_ends <= now then
        mark_dead(lock.probed)
        lock.probed, lock.probe_ends = '', NEVER
    end
    if grace or lock.soonest > now then
        return
    elseif solo then
        return take(solo)
    end
    local due = entries('e', '', struct.pack('>d', now), 0, BUDGET)
    for _, member in ipairs(due) do
        local r = record_of(member, 8)
        if r and r.expires <= now then
            take(r)
            if r.state == OFFERED then
                mark_dead(r.instance)
            end
        end
    end
    more = more or #due == BUDGET
    if #due < BUDGET and lock.soonest <= now then
        local later = entries('e', struct.pack('>d', now), '', 0, 1)[1]
        lock.soonest = later and struct.unpack('>d', later, #prefix + 2) or NEVER
        for _, r in pairs(records) do
            if r and r.present and r.state ~= WAITING then
                lock.soonest = math.min(lock.soonest, r.expires)
            end
        end
    end
end

local function refuse_oversized()
    local oversized = entries('p', struct.pack('>d', lock.limit + 1), '', 0, BUDGET)
    for _, member in ipairs(oversized) do
        local r = record_of(member, 8)
        if r and r.state == WAITING then
            take(r)
            tell(r, 'exceeds_limit')
        end
    end
    lock.shrunk = #oversized == BUDGET and 1 or 0
    more = more or lock.shrunk == 1
end

-- A waiter of this instance is granted in full. One of another gets an offer, which lapses if that
-- instance is gone. Returns whether the one behind it may be worth a look.
local function serve(r, thorough)
    if lock.dead ~= '' and string.find(lock.dead, r.instance, 1, true) then
        take(r)
        return true
    elseif not fits(r) then
        -- A dead waiter that does not fit would hold up those behind it, who might.
        if r.instance ~= me and lock.probed == '' then
            lock.probed, lock.probe_ends = r.instance, now + LAPSE_MS
        end
        return false
    end
    take(r)
    if r.instance == me then
        grant(r)
        tell(r, 'granted')
    else
        r.state, r.expires = OFFERED, now + LAPSE_MS
        put(r)
        hint(r.instance, 'poll', 0)
    end
    return thorough or lock.used < lock.limit or r.mode ~= 0
end

-- Drops what has expired, then serves the queue from its head. `thorough` looks at the head even
-- when there is no room, to find out about dead instances.
local function settle(thorough)
    drop_expired()
    if lock.shrunk == 1 then
        refuse_oversized()
    end
    local has_room = lock.used < lock.limit or lock.shared == 1
    if grace or lock.queued == 0 or not (thorough or has_room) then
        return
    end
    -- Most calls serve as many as there is room for, so the first look is no larger than that.
    local skip, count = 0, math.max(1, math.min(lock.limit - lock.used, 32))
    while skip < BUDGET do
        local heads = entries('q', '', '', skip, count)
        for i = 1, #heads do
            local r = record_of(heads[i], 8)
            if r and r.state == WAITING and not serve(r, thorough) or lock.queued == 0 then
                return
            end
        end
        if #heads < count then
            return
        end
        skip, count = skip + count, math.min(4 * count, BUDGET - skip - count)
    end
    more = true
end
