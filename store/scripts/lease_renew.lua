-- Sets the time that leases have left, as many as an instance has at hand.
--
-- KEYS     each renewal's hash, and then the index of the first
-- ARGV     for each renewal the name; the lease id; and packed together the ticket, the new ttl or 0
--          for the lease's own, and from a watchdog the fence, else 0. A watchdog renews only while
--          its request owns the lease. Another request takes it over.
-- Returns  for each: held, with the fence and the terms; moved; or not_held
--#include commit

local function renew(id, ticket, ttl, fence)
    local r = find(id)
    if not r or r.state ~= HELD or r.expires <= now or (fence ~= 0 and fence ~= r.order) then
        return answer_missing('not_held')
    end
    local mine = r.instance == me and r.ticket == ticket
    if not mine and fence ~= 0 then
        return answer('moved')
    end
    take(r)
    if not mine then
        tell(r, 'moved')
        r.instance, r.ticket, r.born, r.adopted = me, ticket, now, 1
    end
    r.ttl = ttl ~= 0 and ttl or r.ttl
    r.expires = now + r.ttl
    put(r)
    return answer('held', r.order, struct.pack('>d', r.ttl) .. terms_of(r))
end

local replies = {}
for i = 1, #KEYS - 1 do
    open(KEYS[i], ARGV[3 * i - 2])
    replies[i] = renew(ARGV[3 * i - 1], struct.unpack('>ddd', ARGV[3 * i]))
    save(confirmed)
end
return replies
