-- Reads sessions, as many as an instance has at hand, and usually restarts their idle timers.
--
-- ARGV     for each key: 't' to touch or 'p' to peek; then nothing for all the data, '-' for none,
--          or an attribute's name
-- Returns  for each: meta and data as one string, when the time left is simply its ttl; meta, the
--          time left and the data; or no_session
--#include format
local replies, readies, all_ready, last_ttl, ttl_text = {}, {}, true, nil, nil
for i = 1, #KEYS do
    local ready = ARGV[i] == 't' and redis.call('HGET', KEYS[i], 'c')
    local format, _, ttl, max_age
    if ready then
        format, _, ttl, max_age = struct.unpack('>BBdd', ready)
    end
    if format == FORMAT and ttl >= 0 and max_age < 0 then
        if ttl ~= last_ttl then
            last_ttl, ttl_text = ttl, string.format('%d', ttl)
        end
        redis.call('PEXPIRE', KEYS[i], ttl_text)
        replies[i] = ready
    else
        replies[i], readies[i], all_ready = false, ready, false
    end
end
if all_ready then
    return replies
end

--#include attributes
local LARGEST_READY = 16384
-- Beyond this much data, the remaining sessions wait for another call.
local MOST_WORK, ATTRIBUTE_WORK, work = 262144, 200, 0

local function read(what, ready)
    local touching, part, data = string.byte(what) == 116, string.sub(what, 2), ''
    if ready then
        data = string.sub(ready, #meta + 1)
    elseif part == '' then
        data, work = render(), work + session.count * ATTRIBUTE_WORK
        if touching and #data <= LARGEST_READY then
            -- A full server refuses it.
            redis.pcall('HSET', SESSION, 'c', meta .. data)
        end
    elseif part ~= '-' then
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
        replies[i] = active and read(ARGV[i], readies[i]) or traced(NO_SESSION)
    end
end
return replies
