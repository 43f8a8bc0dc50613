-- For a rotation: deletes a session, and returns all that it held.
--
-- ARGV[1]  the versions of If-Match
-- ARGV[2]  the principal that the new session was indexed under
-- Returns  meta, then each attribute's name and value; changed; or a problem code
--#include attributes
load(KEYS[1])
if not active then
    return traced(NO_SESSION)
elseif not has_version(ARGV[1]) then
    return traced(redis.status_reply('version_mismatch'))
elseif session.principal ~= ARGV[2] then
    return redis.status_reply('changed')
end

local fields, reply = redis.call('HGETALL', SESSION), { meta }
for i = 1, #fields, 2 do
    if is_attribute(fields[i]) then
        reply[#reply + 1] = fields[i]
        reply[#reply + 1] = fields[i + 1]
    end
end
redis.call('DEL', SESSION)
return reply
