-- Reads a session, and usually restarts its idle timer.
--
-- ARGV[1]  't' to touch or 'p' to peek; then nothing for all the data, '-' for none, or an attribute
-- Returns  meta and data as one string, when the time left is simply its ttl;
--          or meta, the time left, and the data; or no_session
--#include format
local ready = ARGV[1] == 't' and redis.call('HGET', KEYS[1], 'c')
if ready then
    local format, _, ttl, max_age = struct.unpack('>BBdd', ready)
    if format == FORMAT and ttl >= 0 and max_age < 0 then
        redis.call('PEXPIRE', KEYS[1], string.format('%d', ttl))
        return ready
    end
end

--#include attributes
local LARGEST_READY = 16384
if not active then
    return traced(NO_SESSION)
end

local touching, part, data = string.byte(ARGV[1]) == 116, string.sub(ARGV[1], 2), ''
if ready then
    data = string.sub(ready, #meta + 1)
elseif part == '' then
    data = render()
    if touching and #data <= LARGEST_READY then
        -- A full server refuses it.
        redis.pcall('HSET', SESSION, 'c', meta .. data)
    end
elseif part ~= '-' then
    data = redis.call('HGET', SESSION, part) or ''
end

local left = touching and touch(session) or redis.call('PTTL', SESSION)
local reply = { meta, left, data }
return touching and left >= 0 and reply or traced(reply)
