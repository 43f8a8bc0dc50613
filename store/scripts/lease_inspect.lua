-- Describes a name. It writes nothing, so it can run on a replica.
--
-- ARGV[2]  the first fence to show, how many with that fence to skip, and how many to show
-- Returns  ok, or stale if expired holders distort the figures; a number that is the same on
--          servers that agree; and used, holding and waiting, followed by each holder's fence, when
--          it was acquired, the time left and its terms
--#include records
--#include verdict
load(KEYS[1], ARGV[1])
local from, skip, count = struct.unpack('>ddd', ARGV[2])
if solo and solo.expires <= now then
    take(solo)
end
local stale = lock.soonest <= now and entries('e', '', struct.pack('>d', now), 0, 1)[1]

local holders = solo and solo.present and solo.order >= from and skip == 0 and { solo } or {}
local found = entries('f', struct.pack('>d', from), '', skip, count)
for i, member in ipairs(found) do
    holders[i] = record_of(member, 8)
end

local idle = lock.configured + lock.used + lock.queued == 0
local parts = { struct.pack('>ddd', lock.used, lock.holding, lock.queued + lock.offered) }
for i, r in ipairs(holders) do
    local terms = terms_of(r)
    parts[i + 1] = struct.pack('>dddHc0', r.order, r.acquired, math.max(r.expires - now, 0),
        #terms, terms)
end
return verdict(stale and 'stale' or 'ok', lock.holding + (holders[1] and holders[1].order or 0), -1,
    idle and 0 or lock.limit, table.concat(parts), '')
