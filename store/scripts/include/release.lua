-- Releases a lease, or takes its request out of the queue, on a name that is open and then settled.
-- Returns whether there was one.
--#include engine
local function release(id)
    local r = find(id)
    if not r or (r.state == HELD and r.expires <= now) then
        return false
    end
    take(r)
    tell(r, r.state == HELD and 'released' or 'cancelled')
    return true
end
