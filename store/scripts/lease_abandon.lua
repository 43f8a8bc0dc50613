-- Cleans up after a request whose client is gone: only what that very request still owns.
--
-- ARGV[2]  the lease id
-- ARGV[3]  the ticket, and whether to release even a lease that the request only adopted
-- Returns  ok
--#include single
local ticket, even_adopted = struct.unpack('>dB', ARGV[3])
local r = find(ARGV[2])
if r and r.instance == me and r.ticket == ticket and r.adopted <= even_adopted then
    take(r)
end
settle()
return commit(answer('ok'))
