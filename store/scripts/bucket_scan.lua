-- Takes one step through a bucket's names, to list them or to sweep them.
--
-- KEYS[1]  the bucket's hash
-- ARGV[1]  the HSCAN cursor
-- ARGV[2]  a pattern that matches only headers
-- ARGV[3]  'list' for the names that are in use. 'sweep' to delete solo locks that have expired,
--          and for the names that may have expired holders or dead waiters.
-- Returns  the next cursor, the number deleted, and the names
--#include context
--#include format
--#include header
local sweep = ARGV[3] == 'sweep'
local counters = redis.call('HGET', KEYS[1], '#')
if not counters or (sweep and grace) then
    return { '0', 0 }
elseif string.byte(counters) > FORMAT then
    return redis.error_reply('NEWFORMAT a newer holdfast wrote this')
end

local step = redis.call('HSCAN', KEYS[1], ARGV[1], 'MATCH', ARGV[2], 'COUNT', '500')
local reply, found = { step[1], 0 }, step[2]
for i = 1, #found, 2 do
    local name, header = found[i], found[i + 1]
    local wanted
    if string.byte(header) ~= 0 then
        local expired = struct.unpack('>d', header, 3) <= now
        wanted = not sweep and not expired
        if sweep and expired then
            reply[2] = reply[2] + redis.call('HDEL', KEYS[1], name)
        end
    else
        header = decode_header(header)
        wanted = not sweep or header.soonest <= now or header.queued > 0
    end
    if wanted then
        reply[#reply + 1] = name
    end
end
return reply
