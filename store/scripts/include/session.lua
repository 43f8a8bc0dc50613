-- One session: a hash, which expires when the session does.
--
-- m         what is known about it; see meta.lua
-- "name"    an attribute's bytes, under its name as a JSON string. Lua never parses them.
-- c         m followed by the whole of `data`, ready to send. A read of a small session makes it,
--           and every write drops it.
-- n TAG     a change of principal that is under way
--#include meta
local NO_SESSION = redis.status_reply('no_session')

local function encode_meta(s)
    return struct.pack(META, FORMAT, s.state, s.ttl, s.max_age, s.created, s.nonce, s.stamp,
        s.bytes, s.count, s.tag, #s.principal, s.principal)
end

local function decode_meta(packed)
    local _, state, ttl, max_age, created, nonce, stamp, bytes, count, tag, principal =
        struct.unpack(META, packed)
    return {
        state = state, ttl = ttl, max_age = max_age, created = created, nonce = nonce,
        stamp = stamp, bytes = bytes, count = count, tag = tag, principal = principal,
    }
end

local SESSION, meta, session, active

local function load(key)
    SESSION, meta = key, redis.call('HGET', key, 'm')
    if meta and string.byte(meta) > FORMAT then
        error('NEWFORMAT a newer holdfast wrote this')
    end
    session = meta and decode_meta(meta)
    active = session and session.state == ACTIVE
end

-- Restarts the idle timer, and returns the time left or -1.
local function touch(s)
    local left = left_after_touch(s.ttl, s.max_age, s.created)
    if left < 0 then
        redis.call('PERSIST', SESSION)
    else
        redis.call('PEXPIRE', SESSION, string.format('%d', left))
    end
    return left
end

-- Gives WAIT something to wait for when a script changes nothing. Without that, a primary that has
-- been replaced could answer with what it still has. HDEL first lets a full server do it.
local function traced(reply)
    if confirmed then
        redis.call('HDEL', SESSION, '')
        redis.call('HSET', SESSION, 'm', meta or '')
        if not meta then
            redis.call('DEL', SESSION)
        end
    end
    return reply
end

local function current_version()
    return struct.pack('>c8d', session.nonce, session.stamp)
end

-- `wanted` holds versions of 16 bytes each, or is empty for "any".
local function has_version(wanted)
    local version = current_version()
    for at = 1, #wanted, 16 do
        if string.sub(wanted, at, at + 15) == version then
            return true
        end
    end
    return wanted == ''
end
