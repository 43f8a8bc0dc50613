-- Creates a session, at once or in two steps: reserve the id, and later fill it. Between those its
-- principal's index is written, which may be on another node. Either step can be run again.
--
-- ARGV[1]  'reserve', 'fill' or 'both'
-- ARGV[2]  meta, with the state to reserve it in, and 0 as `created` for "now"
-- ARGV[3]  how long a reservation lasts
-- ARGV[4]  and on: each attribute's name and value
-- Returns  meta and the time left; ok for a reservation; already_exists; or no_session if the
--          reservation was logged out
--#include attributes
load(KEYS[1])
local step, new = ARGV[1], decode_meta(ARGV[2])
local mine = session and session.nonce == new.nonce

if mine and active then
    return traced({ meta, redis.call('PTTL', SESSION) })
elseif not session and step == 'fill' then
    return traced(NO_SESSION)
elseif session and not mine
    -- An interrupted create must not block its own retry. A rotation has more to lose.
    and (step == 'fill' or session.state ~= CREATING or new.state ~= CREATING) then
    return traced(redis.status_reply('already_exists'))
end

if step == 'reserve' then
    redis.call('HSET', SESSION, 'm', encode_meta(new))
    redis.call('PEXPIRE', SESSION, ARGV[3])
    return redis.status_reply('ok')
end

if new.state == ROTATING then
    -- The old session is gone already, so not even a full server may refuse this.
    redis.call('HDEL', SESSION, '')
end
new.state, new.created = ACTIVE, new.created ~= 0 and new.created or math.floor(now)
new.bytes, new.count = weigh(ARGV, 4, #ARGV - 1)
meta = encode_meta(new)
redis.call('HSET', SESSION, 'm', meta)
call_in_chunks('HSET', ARGV, 4, #ARGV - 1)
return { meta, touch(new) }
