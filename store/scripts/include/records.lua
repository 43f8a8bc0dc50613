-- One name's records and their index entries. Changes stay in Lua until commit.lua writes them, so
-- a script that fails has changed nothing. To change a record, take it, alter it and put it back.
--#include bucket
--#include header
local SHARED, REENTRANT = 1, 2 -- values of a record's `mode`

-- All set by load().
local LEASES, INDEX, name, prefix, is_lock
local stored_counters, counter, restored
local stored_header, lock
local solo -- the record, if the name was stored that way
local indexed -- whether it was stored the other way
local records -- by id; false once taken
local changed -- ids
local members -- index entries to add (true) or remove (false)

local decoded = 0 -- a measure of this script's work

local function decode_record(packed)
    local state, adopted, expires, order, acquired, born, instance, ticket, ttl, id, terms_at =
        struct.unpack(RECORD_TO_ID, packed)
    decoded = decoded + 1
    local permits, mode, caller = struct.unpack('>dBHc0', packed, terms_at + 8)
    return {
        state = state, adopted = adopted, expires = expires, order = order, acquired = acquired,
        born = born, instance = instance, ticket = ticket, ttl = ttl, id = id,
        terms = string.sub(packed, terms_at), permits = permits, mode = mode, caller = caller,
    }
end

local function encode_record(r)
    return struct.pack(RECORD_TO_ID, r.state, r.adopted, r.expires, r.order, r.acquired,
        r.born, r.instance, r.ticket, r.ttl, #r.id, r.id) .. r.terms
end

-- An entry is NAME \0 KIND KEY ID. Kinds: e by expiry, f by fence, c by caller, q the queue,
-- p waiters by permits, m mail by instance. Adding and removing the same entry cancel out.
local function entry(kind, key, id, present)
    local member = prefix .. kind .. key .. id
    if members[member] == nil then
        members[member] = present
    else
        members[member] = nil
    end
end

local function account(r, present)
    local step, id, order = present and 1 or -1, r.id, struct.pack('>d', r.order)
    records[id], changed[id] = present and r, true
    if r.state == WAITING then
        lock.queued = lock.queued + step
        entry('q', order, id, present)
        if r.permits > 1 then
            entry('p', struct.pack('>d', r.permits), id, present)
        end
        return
    end
    entry('e', struct.pack('>d', r.expires), id, present)
    if r.state == HELD then
        lock.holding = lock.holding + step
        entry('f', order, id, present)
        if r.caller ~= '' then
            entry('c', r.caller, id, present)
        end
    else
        lock.mail = lock.mail + step
        lock.offered = lock.offered + (r.state == OFFERED and step or 0)
        entry('m', r.instance .. order, id, present)
    end
    if r.state ~= NOTICE then
        lock.used = lock.used + step * r.permits
    end
end

local function put(r)
    account(r, true)
    if r.state ~= WAITING then
        lock.soonest = math.min(lock.soonest, r.expires)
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
    account(r, false)
    if lock.holding + lock.mail == 0 then
        lock.soonest = NEVER
    end
end

local function load(leases, index, new_name)
    LEASES, INDEX, name, prefix = leases, index, new_name, new_name .. '\0'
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
    records, changed, members, solo = {}, {}, {}, nil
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
    return r
end

-- Entries of one kind whose keys lie in from..to, as they were before this script.
local function entries(kind, from, to, skip, count)
    if not indexed then
        return {}
    end
    return redis.call('ZRANGEBYLEX', INDEX, '[' .. prefix .. kind .. from,
        '(' .. prefix .. kind .. to .. '\255', 'LIMIT', skip == 0 and '0' or string.format('%d', skip),
        count == 1 and '1' or string.format('%d', count))
end

-- The record of such an entry, unless this script has removed the entry.
local function record_of(member, key_size)
    return members[member] ~= false and find(string.sub(member, #prefix + 2 + key_size))
end
