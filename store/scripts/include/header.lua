-- What a name's holders and waiters add up to. A first byte of 0 tells a header from a record.
local HEADER = '>BBBBdddddddddHc0Hc0Hc0'
local NEVER = 9007199254740992 -- 2 ^ 53

local function decode_header(packed)
    local _, shared, configured, shrunk, limit, used, holding, queued, offered, mail, last_order,
        soonest, probe_ends, probed, owner, dead = struct.unpack(HEADER, packed)
    return {
        shared = shared, -- 1 if the lock's holders are shared ones
        configured = configured, -- 1 if the limit was set by PUT
        shrunk = shrunk, -- 1 while waiters that can never fit may be left
        limit = limit,
        used = used, -- permits held or offered
        holding = holding,
        queued = queued,
        offered = offered,
        mail = mail, -- offers and notices that instances have yet to collect
        last_order = last_order, -- of the last to join the queue
        soonest = soonest, -- nothing expires before this
        probe_ends = probe_ends, -- when `probed` counts as dead, unless it has shown up
        probed = probed,
        owner = owner, -- an exclusive holder's fence and caller, for re-entry
        dead = dead, -- instances whose waiters are dropped as they reach the head
    }
end

local function encode_header(h)
    return struct.pack(HEADER, 0, h.shared, h.configured, h.shrunk, h.limit, h.used, h.holding,
        h.queued, h.offered, h.mail, h.last_order, h.soonest, h.probe_ends, #h.probed, h.probed,
        #h.owner, h.owner, #h.dead, h.dead)
end
