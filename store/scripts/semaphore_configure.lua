-- Sets a semaphore's limit, or removes the semaphore. No permit is ever taken back.
--
-- ARGV[2]  the limit, or 0 to remove; and whether only to create
-- Returns  created, ok, again, or a problem code
--#include single
local limit, only_create = struct.unpack('>dB', ARGV[2])
local existed = lock.configured == 1

if limit == 0 then
    settle()
    if lock.used + lock.queued > 0 then
        return commit(answer(more and 'again' or 'in_use'))
    end
    lock.configured = 0
    return commit(answer_missing(existed and 'ok' or 'no_semaphore'))
end

if existed and only_create == 1 then
    return commit(answer('already_exists'))
end
lock.shrunk = limit < lock.limit and 1 or lock.shrunk
lock.configured, lock.limit = 1, limit
settle()
return commit(answer(existed and 'ok' or 'created'))
