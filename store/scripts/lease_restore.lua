-- Puts back a live lease that a restarted server has lost.
--
-- The counter is left alone, so it stays what the server came back with until something new is
-- granted. Only a fence above it can have been lost; a lease below it that is absent has ended.
--
-- ARGV[2]  the request: ticket, ttl, id, terms
-- ARGV[3]  the fence, the time left, and the semaphore's limit
-- Returns  held; again; or not_held
--#include single
local fence, left, limit = struct.unpack('>ddd', ARGV[3])
local lease = new_record(ARGV[2], 1, HELD, 1, now + left, fence, now, now, me)

local earlier = find(lease.id)
if earlier and earlier.state == HELD and earlier.order == fence then
    -- The server may have lost its renewals.
    take(earlier)
    earlier.expires = math.max(earlier.expires, lease.expires)
    put(earlier)
    return commit(answer('held', fence))
elseif fence <= counter or (earlier and earlier.state == HELD and earlier.order > fence) then
    return commit(answer('not_held'))
elseif earlier then
    take(earlier)
end

-- Of two that exclude each other, the one with the lower fence must have ended. A semaphore takes
-- every lease back, and grants nothing until they fit.
local joins = lock.owner == struct.pack('>dc0', fence, lease.caller)
if is_lock and lock.used > 0 and not joins and not (lease.mode == SHARED and lock.shared == 1) then
    if (solo and solo.order > fence) or entries('f', struct.pack('>d', fence + 1), '', 0, 1)[1] then
        return commit(answer('not_held'))
    end
    local rivals = solo and solo.present and { solo } or {}
    for _, member in ipairs(entries('e', '', '', 0, BUDGET)) do
        rivals[#rivals + 1] = record_of(member, 8) or nil
    end
    for _, r in ipairs(rivals) do
        take(r)
        if r.state == HELD then
            tell(r, 'not_held')
        end
    end
    if lock.used > 0 then
        return commit(answer('again'))
    end
end

lock.limit = lock.limit > 0 and lock.limit or limit
restored = math.max(restored, fence)
put(lease)
return commit(answer('held', fence))
