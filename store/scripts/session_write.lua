-- Changes a session that exists. The cost of a merge does not depend on the attributes it leaves.
--
-- A new principal takes two calls: the first only leaves a mark, so that the service can write the
-- principal's index, and the second writes if no logout of that principal has removed the mark.
--
-- ARGV[1]  replace, merge or touch (1, 2, 3); whether to return the data; the new ttl or 0; the
--          most bytes; for the principal: keep, set, or set now that it is indexed (0, 1, 2); the
--          tag; the principal
-- ARGV[2]  the versions of If-Match
-- ARGV[3]  and on: each attribute's name and value, which is '' to remove it
-- Returns  meta, the time left, the data, and the earlier meta; unindexed after the first of
--          two calls; unmarked if they must start over; or a problem code
--#include attributes
load(KEYS[1])
local REPLACE, TOUCH, MOST_ATTRIBUTES = 1, 3, 10000
local mode, with_data, ttl, most_bytes, principal_step, tag, principal =
    struct.unpack('>BBddBc8Hc0', ARGV[1])
if not active then
    return traced(NO_SESSION)
elseif not has_version(ARGV[2]) then
    return traced(redis.status_reply('version_mismatch'))
end

local set, delete = {}, { 'c' }
local bytes, count = session.bytes, session.count
if mode == REPLACE then
    bytes, count = weigh(ARGV, 3, #ARGV - 1)
else
    local olds = read_values(ARGV, 3, #ARGV - 1)
    for i = 1, #olds do
        local field, value, old = ARGV[2 * i + 1], ARGV[2 * i + 2], olds[i]
        if old then
            bytes, count = bytes - weight(field, old), count - 1
        end
        if value ~= '' then
            local size = #set
            bytes, count = bytes + weight(field, value), count + 1
            set[size + 1], set[size + 2] = field, value
        elseif old then
            delete[#delete + 1] = field
        end
    end
end
-- One that is over a lowered limit may still shrink.
if count > MOST_ATTRIBUTES or (bytes + 1 > most_bytes and bytes > session.bytes) then
    return traced(redis.status_reply('too_large'))
end

if principal_step > 0 and principal ~= session.principal then
    if principal ~= '' and principal_step == 1 then
        redis.call('HSET', SESSION, 'n' .. tag, '')
        return redis.status_reply('unindexed')
    elseif principal ~= '' and redis.call('HEXISTS', SESSION, 'n' .. tag) == 0 then
        return redis.status_reply('unmarked')
    end
    session.principal, session.tag = principal, tag
end
if principal_step == 2 then
    delete[#delete + 1] = 'n' .. tag
end

if mode == REPLACE then
    local stays, fields, size = {}, redis.call('HKEYS', SESSION), #delete
    for i = 3, #ARGV - 1, 2 do
        stays[ARGV[i]] = true
    end
    for i = 1, #fields do
        if not stays[fields[i]] and is_attribute(fields[i]) then
            size, delete[size + 1] = size + 1, fields[i]
        end
    end
end
session.bytes, session.count = bytes, count
session.ttl = ttl ~= 0 and ttl or session.ttl
if mode ~= TOUCH then
    -- The clock keeps a version from standing for other data after Redis has lost a write.
    session.stamp = math.max(session.stamp + 1, now_us)
end
local written = encode_meta(session)
redis.call('HSET', SESSION, 'm', written)
call_in_chunks('HDEL', delete, 1, #delete)
if mode == REPLACE then
    call_in_chunks('HSET', ARGV, 3, #ARGV - 1)
else
    call_in_chunks('HSET', set, 1, #set)
end
return { written, touch(session), with_data == 1 and render() or '', meta }
