-- Writes what a lease script changed, and builds its reply.
--#include engine
--#include verdict

local function call_with(command, key, words)
    if #words > 0 then
        redis.call(command, key, unpack(words))
    end
end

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

-- Redis checks for a full memory only at a script's first write, and never refuses HDEL. So a
-- script that `grows` the data starts with HSET, and any other with HDEL.
local function write(grows, traced)
    local set, delete, add, remove = {}, {}, {}, {}
    local header = final_header()
    if header and header ~= stored_header then
        set[1], set[2] = name, header
    elseif stored_header and not header then
        delete[1] = name
    end
    for id in pairs(changed) do
        if records[id] then
            set[#set + 1] = 'r' .. prefix .. id
            set[#set + 1] = encode_record(records[id])
        elseif indexed then
            delete[#delete + 1] = 'r' .. prefix .. id
        end
    end
    if not stored_counters and (#set > 0 or traced) then
        add[1], add[2] = '0', ''
    end
    local counters = struct.pack(COUNTERS, FORMAT, counter, restored)
    if #add > 0 or (stored_counters and counters ~= stored_counters) or (traced and #set == 0) then
        set[#set + 1] = '#'
        set[#set + 1] = counters
    end
    for member, present in pairs(members) do
        if present then
            add[#add + 1] = '0'
            add[#add + 1] = member
        else
            remove[#remove + 1] = member
        end
    end
    if grows then
        call_with('HSET', LEASES, set)
        call_with('HDEL', LEASES, delete)
    else
        call_with('HDEL', LEASES, #delete == 0 and #set > 0 and { '' } or delete)
        call_with('HSET', LEASES, set)
    end
    call_with('ZADD', INDEX, add)
    call_with('ZREM', INDEX, remove)
end

-- How soon this instance should poll if it has waiters here. Those of other instances poll too
-- seldom to notice a short lease, so the head's is told.
local function wake_in()
    if lock.queued > 0 and lock.soonest < math.min(soonest_before, now + LAPSE_MS / 2) then
        for _, member in ipairs(entries('q', '', '', '0', '2')) do
            local r = record_of(member, 8)
            if r and r.instance ~= me then
                hint(r.instance, 'poll', 0)
            end
        end
    end
    if more or retried then
        return 0
    end
    local wake = math.ceil(math.min(lock.soonest, lock.probe_ends) - now)
    return math.max(grace and 100 or 1, math.min(wake, LAPSE_MS))
end

local GROWS = { granted = true, queued = true, created = true }

-- An answer that changed nothing still writes when it is to be confirmed, or a primary that has
-- been replaced could give it.
local function commit(status, number, record, untraced)
    local wake, limit = wake_in(), lock.limit
    local terms = record and struct.pack('>dc0', record.ttl, record.terms) or ''
    write(GROWS[status], confirmed and not untraced)
    for i = 1, #hints, 2 do
        -- An ACL may deny it.
        redis.pcall(sharded and 'SPUBLISH' or 'PUBLISH', LEASES .. ':' .. hints[i], hints[i + 1])
    end
    return verdict(status, number or 0, wake, limit, terms, events)
end

-- For a lease that is not there, which in the restart grace may only mean "not yet".
local function commit_missing(status, number)
    return grace and redis.error_reply('GRACE not restored yet') or commit(status, number)
end
