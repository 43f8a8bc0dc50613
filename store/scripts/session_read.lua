-- Reads sessions, as many as an instance has at hand, and usually restarts their idle timers.
--
-- ARGV     two for each key. 't' to touch or 'p' to peek, followed by nothing for all the data, '-'
--          for none, or an attribute's name. Then '', or a version whose data the instance has.
-- Returns  for each: meta and data as one string, if the time left is simply its ttl; that string
--          and the time left; meta, the time left and the data; or no_session. For that version the
--          data is left out.
--#include meta
local call, unpack_from, byte, keys, arguments = redis.call, struct.unpack, string.byte, KEYS, ARGV
local replies, readies, all_ready, last_left, left_text = {}, {}, true, nil, nil
for i = 1, #keys do
    local what, known = arguments[2 * i - 1], arguments[2 * i]
    local with_data = what == 't' and known == ''
    local stored = (what == 't' or what == 't-') and call('HGET', keys[i], with_data and 'c' or 'm')
    local _, state, ttl, max_age, created, version
    if stored and byte(stored) == FORMAT then
        _, state, ttl, max_age, created, version = unpack_from(META_TO_VERSION, stored)
    end
    local left = state == ACTIVE and left_after_touch(ttl, max_age, created) or -1
    if left >= 0 and (known == '' or known == version) then
        if left ~= last_left then
            last_left, left_text = left, string.format('%d', left)
        end
        call('PEXPIRE', keys[i], left_text)
        replies[i] = left == ttl and stored or { stored, left }
    else
        replies[i], all_ready = false, false
        if with_data then
            readies[i] = stored
        end
    end
end
if all_ready then
    return replies
end

--#include attributes
local LARGEST_READY = 16384
-- Beyond this much data, the remaining sessions wait for another call.
local MOST_WORK, ATTRIBUTE_WORK = 262144, 200
local work = 0

-- `ready` is the field c: false if it is known to be absent, and nil if it has not been read.
local function all_data(ready, may_write)
    if ready == nil then
        ready = redis.call('HGET', SESSION, 'c')
    end
    if ready then
        return string.sub(ready, #meta + 1)
    end
    local data = render({})
    work = work + session.count * ATTRIBUTE_WORK
    if may_write and #data <= LARGEST_READY then
        -- A full server refuses it.
        redis.pcall('HSET', SESSION, 'c', meta .. data)
    end
    return data
end

local function read(what, known, ready)
    local touching, part, data = string.sub(what, 1, 1) == 't', string.sub(what, 2), ''
    if part == '' and known ~= current_version() then
        data = all_data(ready, touching)
    elseif part ~= '' and part ~= '-' then
        data = redis.call('HGET', SESSION, part) or ''
    end
    work = work + #data
    local left = touching and touch(session) or redis.call('PTTL', SESSION)
    local reply = { meta, left, data }
    return touching and left >= 0 and reply or traced(reply)
end

for i = 1, #KEYS do
    if not replies[i] and work < MOST_WORK then
        load(KEYS[i])
        replies[i] = active and read(ARGV[2 * i - 1], ARGV[2 * i], readies[i]) or traced(NO_SESSION)
    end
end
return replies
