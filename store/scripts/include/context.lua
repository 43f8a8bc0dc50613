-- The last argument of every script, added by store/redis/call.c, and Redis's clock.
local deadline, context, me = struct.unpack('>dBc16', ARGV[#ARGV])
local retried = context % 2 >= 1 -- an earlier attempt of this call may have run
local grace = context % 4 >= 2 -- the server has just started, and leases may yet be restored
local sharded = context % 8 >= 4 -- hints go by SPUBLISH
local confirmed = context % 16 >= 8 -- a WAIT follows, which covers only this connection's writes

local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = now_us / 1000
if now > deadline then
    return redis.error_reply('TOOLATE its sender has given up')
end
