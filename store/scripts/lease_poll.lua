-- Collects this instance's offers and notices, and moves the queue along.
--
-- ARGV[2]  the id of this instance's oldest waiter, or ''
-- ARGV[3]  its ticket
-- Returns  ok; or lapsed if that waiter is not in the queue, as then others may not be either
--#include single
if grace then
    return commit(answer('ok'), true)
end

local oldest = ARGV[2] ~= '' and find(ARGV[2])
local waits = oldest and oldest.state ~= HELD and oldest.instance == me
    and oldest.ticket == struct.unpack('>d', ARGV[3])

local mail = lock.mail > 0 and entries('m', me, me, 0, BUDGET) or {}
for _, member in ipairs(mail) do
    local r = record_of(member, #me + 8)
    take(r)
    if r.state == OFFERED then
        grant(r)
    end
    tell(r, r.state == HELD and 'granted' or r.caller)
end
more = #mail == BUDGET

-- After a hand-off there is nothing to find out about the new head.
settle(#mail == 0)
return commit(answer((waits or ARGV[2] == '') and 'ok' or 'lapsed'), true)
