-- Acquires and releases, as many as an instance has at hand. Running a script and opening a name
-- cost more than either operation, so they are shared.
--
-- KEYS     each operation's hash, and then the index of the first. On a Cluster they share a bucket
-- ARGV     for each operation the name, and then: a request and its options (see acquire.lua); or
--          a lease id and ''
-- Returns  for each: the fence of a free lock; a place in the queue, negated; the ticket of a
--          released lease of this instance; or a verdict, which for a release is ok or not_held
--#include bucket
--#include list
local count, replies, left = #KEYS - 1, new_list(), nil

-- Why nothing can be acquired. This write changes nothing, but a full server refuses it.
local refusal = grace and redis.error_reply('GRACE nothing is granted yet')
    or redis.pcall('ZADD', KEYS[count + 1], 'NX', '0', ANCHOR)
refusal = type(refusal) == 'table' and refusal

local call, pack, unpack_from, byte = redis.call, struct.pack, struct.unpack, string.byte

local function acquire_free(leases, name, request)
    local stored = call('HMGET', leases, '#', name)
    if stored[1] and not stored[2] then
        local format, counter, restored = unpack_from(COUNTERS, stored[1])
        local fence, ttl = fence_after(counter, restored), unpack_from('>d', request, 9)
        return format == FORMAT and call('HSET', leases,
            '#', pack(COUNTERS, FORMAT, fence, restored),
            name, pack(WHOLE_RECORD, HELD, 0, now + ttl, fence, now, now, me, request)) and fence
    end
end

local function release_solo(leases, name, id)
    local header = call('HGET', leases, name)
    if header and byte(header) == HELD then
        local _, _, expires, _, _, _, instance, ticket, _, held = unpack_from(RECORD_TO_ID, header)
        return held == id and instance == me and expires > now and call('HDEL', leases, name)
            and ticket
    end
end

-- Operations that need the engine are left for later, by name, in the order that they came.
local keys, arguments = KEYS, ARGV
for i = 1, count do
    local name, subject = arguments[3 * i - 2], arguments[3 * i - 1]
    local acquires = arguments[3 * i] ~= ''
    local reply = acquires and refusal
    if not reply and byte(name) == LOCK and not (left and left[name]) then
        reply = (acquires and acquire_free or release_solo)(keys[i], name, subject)
    end
    replies[i] = reply or false
    if not reply then
        left = left or {}
        local group = left[name]
        if group then
            group[#group + 1] = i
        else
            left[name], left[#left + 1] = new_list(i), name
        end
    end
end
if not left then
    return replies
end

--#include state
local MOST_DECODED = 400 -- beyond this many records, the remaining names wait for another call

-- Lua searches a function's locals for each one that an inner function uses, but not those of the
-- scope around it. So the engine is made faster here, with its state outside.
local function run_engine()
    --#include commit
    --#include acquire
    --#include release

    -- Releases go first, to make room. The last operation gets a verdict, which carries events.
    local function run(group)
        local last = group[#group]
        open(keys[last], arguments[3 * last - 2])
        for place = 1, #group do
            local i = group[place]
            replies[i] = arguments[3 * i] == '' and release(arguments[3 * i - 1], i ~= last)
        end
        settle()
        for place = 1, #group do
            local i = group[place]
            if arguments[3 * i] ~= '' then
                local word, number = acquire(arguments[3 * i - 1], arguments[3 * i], i ~= last)
                replies[i] = word and answer(word, number) or -number
            elseif replies[i] == true then
                replies[i] = answer('ok')
            elseif not replies[i] then
                replies[i] = answer_missing(retried and 'ok' or 'not_held')
            end
        end
        save(confirmed)
    end

    for _, name in ipairs(left) do
        if decoded < MOST_DECODED then
            run(left[name])
        end
    end
end

run_engine()
return replies
