-- How locks and semaphores are stored. A lease script gets, for each name that it works on:
--
-- KEYS  The bucket's hash: '#' holds the counters, NAME a header, and r NAME \0 ID a record.
--       The bucket's index: a sorted set whose members are ordered by their bytes alone.
-- ARGV  NAME: 'L' or 'S', the name, and for a per_caller name \1 and the caller.
--
-- Both keys exist for good once the bucket is used, so a Cluster can move them without a script
-- ever finding part of a name on another node. A lock with one holder and no queue is "solo": its
-- header is that holder's record, and it has nothing in the index.
--#include context
--#include format
local LOCK = 76 -- 'L'
local COUNTERS = '>Bdd' -- format, the last fence granted, the highest fence restored
local HELD, WAITING, OFFERED, NOTICE = 1, 2, 3, 4
-- state, adopted, expires, order (a fence, or a place in the queue), acquired, born, instance.
-- The request follows, as the service packed it: ticket, ttl, id, terms.
local RECORD, RECORD_TO_ID, WHOLE_RECORD = '>BBddddc16', '>BBddddc16ddHc0', '>BBddddc16c0'

-- Keeps the index in being. It is too long for Redis's compact encoding, which is linear.
local ANCHOR = '--------------------------------------------------------------------------------'

-- The clock keeps fences rising even if the counter is lost.
local function fence_after(counter, restored)
    return math.max(counter + 1, restored + 1, now_us)
end
