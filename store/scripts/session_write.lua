-- Changes a session that exists. Unless the data is to be returned, the cost of a merge does not
-- depend on the attributes that it leaves.
--
-- A new principal takes two calls: the first only leaves a mark, so that the service can write the
-- principal's index, and the second writes if no logout of that principal has removed the mark.
--
-- ARGV[1]  replace, merge or touch (1, 2, 3); whether to return the data; the new ttl or 0; the
--          most bytes; how many attributes to set; for the principal: keep, set, or set now that it
--          is indexed (0, 1, 2); the tag; the principal
-- ARGV[2]  the versions of If-Match
-- ARGV[3]  and on: the name and value of each attribute to set, then the name of each to remove
-- Returns  meta, the time left, the data that the call does not name, and the earlier meta;
--          unindexed after the first of two calls; unmarked if they must start over; or a problem
--          code
--#include attributes
load(KEYS[1])
local REPLACE, TOUCH, MOST_ATTRIBUTES = 1, 3, 10000
local mode, with_data, ttl, most_bytes, set_count, principal_step, tag, principal =
    struct.unpack('>BBdddBc8Hc0', ARGV[1])
if not active then
    return traced(NO_SESSION)
elseif not has_version(ARGV[2]) then
    return traced(redis.status_reply('version_mismatch'))
end

local arguments, last_set, named, delete = ARGV, 2 + 2 * set_count, {}, { 'c' }
for i = 3, last_set, 2 do
    named[arguments[i]] = true
end
for i = last_set + 1, #arguments - 1 do
    named[arguments[i]], delete[i - last_set + 1] = true, arguments[i]
end

-- What stays of the old data. Fetching attributes is most of the cost, so none is fetched twice.
local kept, bytes, count = '{}', 0, 0
if mode ~= REPLACE and with_data == 1 then
    kept, count = render(named)
    bytes = count > 0 and #kept - 1 or 0
elseif mode ~= REPLACE then
    bytes, count = session.bytes, session.count
    for field in pairs(named) do
        local old = redis.call('HGET', SESSION, field)
        if old then
            bytes, count = bytes - weight(field, old), count - 1
        end
    end
end
bytes, count = bytes + weigh(arguments, 3, last_set), count + set_count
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
    local fields, size = redis.call('HKEYS', SESSION), #delete
    for i = 1, #fields do
        if not named[fields[i]] and is_attribute(fields[i]) then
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
call_in_chunks('HSET', arguments, 3, last_set)
return { written, touch(session), with_data == 1 and kept or '', meta }
