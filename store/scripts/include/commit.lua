-- Writes what a lease script changed, and builds its reply.
--#include engine
--#include list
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
            if r and r.present ~= false then
                take(r)
                return encode_record(r)
            end
        end
    end
    return encode_header(lock)
end

-- Appends a record's index entries to `list`, each after `score` if that is given. The kinds: e by
-- expiry, f by fence, c by caller, q the queue, p waiters by permits, m mail by instance.
local function list_entries(list, score, r, state, expires, order, instance, only_expiry)
    local first, second, third
    if state == WAITING then
        first = struct.pack('>c0c1dc0', prefix, 'q', order, r.id)
        second = r.permits > 1 and struct.pack('>c0c1dc0', prefix, 'p', r.permits, r.id)
    else
        first = struct.pack('>c0c1dc0', prefix, 'e', expires, r.id)
        if state ~= HELD then
            second = struct.pack('>c0c1c16dc0', prefix, 'm', instance, order, r.id)
        elseif not only_expiry then
            second = struct.pack('>c0c1dc0', prefix, 'f', order, r.id)
            third = r.caller ~= '' and prefix .. 'c' .. r.caller .. r.id
        end
    end
    local size = #list
    while first do
        if score then
            size, list[size + 1] = size + 1, score
        end
        size, list[size + 1] = size + 1, first
        first, second, third = second, third, nil
    end
end

local function write(traced)
    local set, delete, add, remove = new_list(), new_list(), new_list(), new_list()
    local header = final_header()
    if header and header ~= stored_header then
        set[1], set[2] = name, header
    elseif stored_header and not header then
        delete[1] = name
    end
    for _, r in pairs(records) do
        if r and r.present ~= nil then
            local field, renewed = 'r' .. prefix .. r.id, false
            if indexed and r.at == REQUEST_AT then
                local state, _, expires, order, _, _, instance = struct.unpack(RECORD, r.packed)
                renewed = r.present and state == r.state and order == r.order
                list_entries(remove, nil, r, state, expires, order, instance, renewed)
                delete[#delete + 1] = not r.present and field or nil
            end
            if r.present then
                local size = #set
                set[size + 1], set[size + 2] = field, encode_record(r)
                list_entries(add, '0', r, r.state, r.expires, r.order, r.instance, renewed)
            end
        end
    end
    local counters = struct.pack(COUNTERS, FORMAT, counter, restored)
    if (counters ~= stored_counters and (set[1] or delete[1])) or (traced and not set[1]) then
        local size = #set
        set[size + 1], set[size + 2] = '#', counters
    end

    -- Redis checks for a full memory only at a script's first write, and never refuses HDEL. So a
    -- full server still renews and releases.
    if delete[1] then
        redis.call('HDEL', LEASES, unpack(delete))
    elseif set[1] then
        redis.call('HDEL', LEASES, '')
    end
    if set[1] then
        redis.call('HSET', LEASES, unpack(set))
    end
    if set[1] and not stored_counters then
        redis.call('ZADD', INDEX, '0', ANCHOR)
    end
    if remove[1] then
        redis.call('ZREM', INDEX, unpack(remove))
    end
    if add[1] then
        redis.call('ZADD', INDEX, unpack(add))
    end
end

-- An answer that changed nothing still writes if it is `traced`: WAIT then has something to wait
-- for, and a primary that has been replaced cannot give that answer.
local function save(traced)
    -- Waiters poll too seldom to notice a short lease, so the instance at the head is told.
    if lock.queued > 0 and lock.soonest < math.min(soonest_before, now + LAPSE_MS / 2) then
        for _, member in ipairs(entries('q', '', '', 0, 2)) do
            local r = record_of(member, 8)
            if r and r.state == WAITING and r.instance ~= me then
                hint(r.instance, 'poll', 0)
            end
        end
    end
    write(traced)
    for i = 1, #hints, 2 do
        -- An ACL may deny it.
        redis.pcall(sharded and 'SPUBLISH' or 'PUBLISH', LEASES .. ':' .. hints[i], hints[i + 1])
    end
end

-- Carries the events so far, and says how soon this instance should poll if it has waiters here.
local function answer(word, number, payload)
    local wake = math.ceil(math.min(lock.soonest, lock.probe_ends, now + LAPSE_MS) - now)
    local told = ''
    if events[1] then
        told, events = table.concat(events), {}
    end
    return verdict(word, number or 0, (more or retried) and 0 or math.max(wake, grace and 100 or 1),
        lock.limit, payload or '', told)
end

-- For a lease that is not there, which in the restart grace may only mean "not yet".
local function answer_missing(word, number)
    return grace and redis.error_reply('GRACE not restored yet') or answer(word, number)
end
