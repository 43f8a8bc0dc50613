-- Writes what a lease script changed, and builds its reply.
--#include engine
--#include verdict

-- The header as it is to be stored: false for an idle name, or the record of a solo lock.
local function final_header()
    if lock.queued == 0 then
        lock.dead, lock.probed, lock.probe_ends, lock.shrunk = '', '', NEVER, 0
    end
    if lock.queued + lock.mail + lock.holding + lock.configured == 0 then
        return false
    end
    if is_lock and lock.holding == 1 and lock.queued + lock.mail == 0 then
        for _, r in pairs(records) do
            if r then
                take(r)
                return encode_record(r)
            end
        end
    end
    return encode_header(lock)
end

local function write_hash(traced)
    local set, sets, delete, deletes = { '', '', '', '', '', '' }, 0, { '' }, 0
    local header = final_header()
    if header and header ~= stored_header then
        set[1], set[2], sets = name, header, 2
    elseif stored_header and not header then
        delete[1], deletes = name, 1
    end
    for id in pairs(changed) do
        if records[id] then
            set[sets + 1], set[sets + 2], sets = 'r' .. prefix .. id, encode_record(records[id]), sets + 2
        elseif indexed then
            delete[deletes + 1], deletes = 'r' .. prefix .. id, deletes + 1
        end
    end
    local counters = struct.pack(COUNTERS, FORMAT, counter, restored)
    if (counters ~= stored_counters and sets + deletes > 0) or (traced and sets == 0) then
        set[sets + 1], set[sets + 2], sets = '#', counters, sets + 2
        if not stored_counters then
            members[ANCHOR] = true
        end
    end
    -- Redis checks for a full memory only at a script's first write, and never refuses HDEL. So a
    -- full server still renews and releases.
    if sets + deletes > 0 then
        redis.call('HDEL', LEASES, unpack(delete))
    end
    if sets > 0 then
        redis.call('HSET', LEASES, unpack(set, 1, sets))
    end
end

local function write_index()
    local add, adds, remove, removes = { '', '', '', '', '', '', '', '' }, 0, { '', '', '', '' }, 0
    for member, present in pairs(members) do
        if present then
            add[adds + 1], add[adds + 2], adds = '0', member, adds + 2
        else
            remove[removes + 1], removes = member, removes + 1
        end
    end
    if adds > 0 then
        redis.call('ZADD', INDEX, unpack(add, 1, adds))
    end
    if removes > 0 then
        redis.call('ZREM', INDEX, unpack(remove, 1, removes))
    end
end

-- An answer that changed nothing still writes if it is `traced`: WAIT then has something to wait
-- for, and a primary that has been replaced cannot give that answer.
local function save(traced)
    -- Waiters poll too seldom to notice a short lease, so the instance at the head is told.
    if lock.queued > 0 and lock.soonest < math.min(soonest_before, now + LAPSE_MS / 2) then
        for _, member in ipairs(entries('q', '', '', 0, 2)) do
            local r = record_of(member, 8)
            if r and r.instance ~= me then
                hint(r.instance, 'poll', 0)
            end
        end
    end
    write_hash(traced)
    write_index()
    for i = 1, #hints, 2 do
        -- An ACL may deny it.
        redis.pcall(sharded and 'SPUBLISH' or 'PUBLISH', LEASES .. ':' .. hints[i], hints[i + 1])
    end
end

-- Carries the events so far, and says how soon this instance should poll if it has waiters here.
local function answer(word, number, payload)
    local wake, told = math.ceil(math.min(lock.soonest, lock.probe_ends, now + LAPSE_MS) - now), events
    events = ''
    return verdict(word, number or 0, (more or retried) and 0 or math.max(wake, grace and 100 or 1),
        lock.limit, payload or '', told)
end

-- For a lease that is not there, which in the restart grace may only mean "not yet".
local function answer_missing(word, number)
    return grace and redis.error_reply('GRACE not restored yet') or answer(word, number)
end
