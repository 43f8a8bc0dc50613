-- RedLock: gives a lease the fence that the majority agreed on, so later grants here exceed it.
--
-- ARGV[2]  the lease id
-- ARGV[3]  the ticket and the fence
-- Returns  held or not_held
--#include single
local ticket, fence = struct.unpack('>dd', ARGV[3])
local r = find(ARGV[2])
if not r or r.state ~= HELD or r.expires <= now or r.instance ~= me or r.ticket ~= ticket then
    return commit(answer('not_held'))
end
take(r)
r.order, counter = fence, math.max(counter, fence)
put(r)
return commit(answer('held', fence))
