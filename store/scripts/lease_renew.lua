-- Sets the time that a lease has left.
--
-- ARGV[2]  the lease id
-- ARGV[3]  the ticket; the new ttl, or 0 for the lease's own; from a watchdog the fence, else 0.
--          A watchdog renews only while its request owns the lease. Another request takes it over.
-- Returns  held, with the fence and the terms; moved; or not_held
--#include single
local ticket, ttl, fence = struct.unpack('>ddd', ARGV[3])
local r = find(ARGV[2])
if not r or r.state ~= HELD or r.expires <= now or (fence ~= 0 and fence ~= r.order) then
    return commit(answer_missing('not_held'))
end

local mine = r.instance == me and r.ticket == ticket
if not mine and fence ~= 0 then
    return commit(answer('moved'))
end
take(r)
if not mine then
    tell(r, 'moved')
    r.instance, r.ticket, r.born, r.adopted = me, ticket, now, 1
end
r.ttl = ttl ~= 0 and ttl or r.ttl
r.expires = now + r.ttl
put(r)
return commit(answer('held', r.order, struct.pack('>d', r.ttl) .. terms_of(r)))
