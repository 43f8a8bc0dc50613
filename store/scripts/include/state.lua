-- What a script knows of the name that it is working on.

-- Set by load() in records.lua.
local LEASES, INDEX, name, prefix, is_lock
local stored_counters, counter, restored
local stored_header, lock
local solo -- the record, if the name was stored that way
local indexed -- whether it was stored the other way
local records -- those seen so far, by id

-- Set by open() in engine.lua.
local events -- for this instance, in the reply
local hints -- for others: instance, message, instance, ...
local more -- whether work is left over
local soonest_before

local decoded = 0 -- records of any name: a measure of this script's work
