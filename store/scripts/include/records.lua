-- One name's records. Changes stay in Lua until commit.lua writes them, so a script that fails has
-- changed nothing. To change a record, take it, alter it and put it back.
--
-- Lua hashes every byte of every string that it makes, so a record's terms stay inside the string
-- that they came in.
--#include bucket
--#include header
--#include state
local SHARED, REENTRANT = 1, 2 -- values of a record's `mode`
local REQUEST_AT = 51 -- in a stored record

-- `at` is where the request starts in `packed`: 1 for a new one, which has no more than that.
-- `present` is nil until the record is put or taken.
local function new_record(packed, at, state, adopted, expires, order, acquired, born, instance)
    local ticket, ttl, id, _, permits, mode, caller = struct.unpack('>ddHc0ddBHc0', packed, at)
    decoded = decoded + 1
    return {
        state = state, adopted = adopted, expires = expires, order = order, acquired = acquired,
        born = born, instance = instance, ticket = ticket, ttl = ttl, id = id,
        permits = permits, mode = mode, caller = caller, packed = packed, at = at, present = nil,
    }
end

local function decode_record(packed)
    return new_record(packed, REQUEST_AT, struct.unpack(RECORD, packed))
end

local function terms_of(r)
    return string.sub(r.packed, r.at + 18 + #r.id)
end

local function encode_record(r)
    return struct.pack('>BBddddc16ddc0', r.state, r.adopted, r.expires, r.order, r.acquired, r.born,
        r.instance, r.ticket, r.ttl, string.sub(r.packed, r.at + 16))
end

local function count_in(r, step)
    local state = r.state
    if state == WAITING then
        lock.queued = lock.queued + step
    elseif state == HELD then
        lock.holding, lock.used = lock.holding + step, lock.used + step * r.permits
    elseif state == OFFERED then
        lock.mail, lock.offered = lock.mail + step, lock.offered + step
        lock.used = lock.used + step * r.permits
    else
        lock.mail = lock.mail + step
    end
end

local function put(r)
    local ended = records[r.id]
    if ended ~= r then
        records[r.id] = r
        if ended then
            records[ended] = ended -- its id is in use again, and it must still be removed
        end
    end
    r.present = true
    count_in(r, 1)
    if r.state ~= WAITING and r.expires < lock.soonest then
        lock.soonest = r.expires
    end
    if is_lock and (r.state == HELD or r.state == OFFERED) then
        lock.shared = r.mode == SHARED and 1 or 0
    end
    if is_lock and r.state == HELD then
        local reenterable = r.mode ~= SHARED and r.caller ~= ''
        lock.owner = reenterable and struct.pack('>dc0', r.order, r.caller) or ''
    end
end

local function take(r)
    r.present = false
    count_in(r, -1)
    if lock.holding + lock.mail == 0 then
        lock.soonest = NEVER
    end
end

-- The index is named after the hash, because a batch is given only that of its first name.
local function load(leases, new_name)
    LEASES, INDEX = leases, string.sub(leases, 1, -#'leases' - 1) .. 'index'
    name, prefix = new_name, new_name .. '\0'
    local stored, format = redis.call('HMGET', LEASES, '#', name), FORMAT
    stored_counters, stored_header, counter, restored = stored[1], stored[2], 0, 0
    if stored_counters then
        format, counter, restored = struct.unpack(COUNTERS, stored_counters)
    end
    if format > FORMAT then
        error('NEWFORMAT a newer holdfast wrote this')
    end
    is_lock = string.byte(name) == LOCK
    indexed = stored_header and string.byte(stored_header) == 0
    records, solo = {}, nil
    lock = decode_header(indexed and stored_header or struct.pack(HEADER, 0, 0, 0, 0,
        is_lock and 1 or 0, 0, 0, 0, 0, 0, 0, NEVER, NEVER, 0, '', 0, '', 0, ''))
    if stored_header and not indexed then
        solo = decode_record(stored_header)
        put(solo)
    end
end

local function find(id)
    local r = records[id]
    if r == nil then
        local packed = indexed and redis.call('HGET', LEASES, 'r' .. prefix .. id)
        r = packed and decode_record(packed) or false
        records[id] = r
    end
    return r and r.present ~= false and r
end

-- An index entry is NAME \0 KIND KEY ID; commit.lua lists the kinds. These are the entries of one
-- kind whose keys lie in from..to, as they were before this script.
local function entries(kind, from, to, skip, count)
    if not indexed then
        return {}
    end
    return redis.call('ZRANGEBYLEX', INDEX, '[' .. prefix .. kind .. from,
        '(' .. prefix .. kind .. to .. '\255', 'LIMIT',
        skip == 0 and '0' or string.format('%d', skip),
        count == 1 and '1' or string.format('%d', count))
end

-- The record of such an entry, unless this script has ended it. It may have changed it.
local function record_of(member, key_size)
    local r = find(string.sub(member, #prefix + 2 + key_size))
    return r and r.at == REQUEST_AT and r
end
