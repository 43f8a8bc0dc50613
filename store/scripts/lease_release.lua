-- Releases a lease, or takes its request out of the queue.
--
-- ARGV[2]  the lease id
-- Returns  the ticket alone for a solo lock of this instance; otherwise ok or not_held
--#include bucket
if stored_header and string.byte(stored_header) == HELD then
    local _, _, expires, _, _, _, instance, ticket, _, id =
        struct.unpack('>BBddddc16ddHc0', stored_header)
    if id == ARGV[2] and instance == me and expires > now then
        redis.call('HDEL', LEASES, name)
        return ticket
    end
end

--#include commit
local r = find(ARGV[2])
if not r or (r.state == HELD and r.expires <= now) then
    settle()
    return commit_missing(retried and 'ok' or 'not_held')
end
take(r)
tell(r, r.state == HELD and 'released' or 'cancelled')
settle()
return commit('ok')
