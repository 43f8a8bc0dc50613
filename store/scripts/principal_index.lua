-- A bucket's index of sessions by principal: a sorted set ordered by its members' bytes, each the
-- principal's hash (16), a tag (8) and the session's hash (32).
--
-- ARGV[1]  'add' or 'remove', followed by members; or 'range', followed by its bounds and a count
-- Returns  the members in that range
--#include context
local INDEX, action = KEYS[1], ARGV[1]
local reply = 0
if action == 'add' then
    reply = redis.call('ZADD', INDEX, '0', ARGV[2])
elseif action == 'remove' then
    return redis.call('ZREM', INDEX, unpack(ARGV, 2, #ARGV - 1))
else
    reply = redis.call('ZRANGEBYLEX', INDEX, ARGV[2], ARGV[3], 'LIMIT', '0', ARGV[4])
end

if confirmed and reply ~= 1 then
    -- Something for WAIT to wait for: a primary that has been replaced must not hide a session.
    redis.call('ZREM', INDEX, '')
    redis.call('ZADD', INDEX, '0', '')
    redis.call('ZREM', INDEX, '')
end
return reply
