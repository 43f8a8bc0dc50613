-- Follows an entry of a principal's index to its session. A session carries an entry's tag from
-- before the entry is written, so an entry whose tag is gone is stale for good.
--
-- ARGV[1]  the tag
-- ARGV[2]  'look' or 'logout'
-- Returns  meta and the time left if it is (or was) that principal's; ok if it is about to be;
--          or no_session for a stale entry
--#include session
load(KEYS[1])
local tag, logout = ARGV[1], ARGV[2] == 'logout'
if session and session.tag == tag then
    local reply = active and { meta, redis.call('PTTL', SESSION) } or redis.status_reply('ok')
    if logout then
        redis.call('DEL', SESSION)
    end
    return reply
elseif session and redis.call(logout and 'HDEL' or 'HEXISTS', SESSION, 'n' .. tag) == 1 then
    return redis.status_reply('ok')
end
return traced(NO_SESSION)
