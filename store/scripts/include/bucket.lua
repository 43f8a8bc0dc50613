-- Reads a bucket's counters and one name's header.
--
-- KEYS[1]  The bucket's hash. '#' holds the counters, NAME a header, and r NAME \0 ID a record.
-- KEYS[2]  The bucket's index: a sorted set whose members are ordered by their bytes alone.
-- ARGV[1]  NAME: 'L' or 'S', the name, and for a per_caller name \1 and the caller.
--
-- Both keys exist for good once the bucket is used, so a Cluster can move them without a script
-- ever finding part of a name on another node. A lock with one holder and no queue is "solo": its
-- header is that holder's record, and it has nothing in the index.
--#include context
--#include format
local LEASES, name = KEYS[1], ARGV[1]
local COUNTERS = '>Bdd' -- format, the last fence granted, the highest fence restored
local HELD, WAITING, OFFERED, NOTICE = 1, 2, 3, 4
-- state, adopted, expires, order (a fence, or a place in the queue), acquired, born, instance.
-- The request follows, as the service packed it: ticket, ttl, id, terms.
local RECORD = '>BBddddc16'

local stored = redis.call('HMGET', LEASES, '#', name)
local stored_counters, stored_header = stored[1], stored[2]
local format, counter, restored = FORMAT, 0, 0
if stored_counters then
    format, counter, restored = struct.unpack(COUNTERS, stored_counters)
    if format > FORMAT then
        return redis.error_reply('NEWFORMAT a newer holdfast wrote this')
    end
end
local is_lock = string.byte(name) == 76
-- The clock keeps fences rising even if the counter is lost.
local next_fence = math.max(counter + 1, restored + 1, now_us)
