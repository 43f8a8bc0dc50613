-- Releases a lease, or takes its request out of the queue, on a name that is open and then settled.
-- Returns whether there was one. If `briefly`, a lease of this instance gives its ticket instead of
-- an event.
--#include engine
local function release(id, briefly)
    local r = find(id)
    if not r or (r.state == HELD and r.expires <= now) then
        return false
    end
    take(r)
    if briefly and r.state == HELD and r.instance == me then
        return r.ticket
    end
    tell(r, r.state == HELD and 'released' or 'cancelled')
    return true
end
