-- Ends every lease with one fence, or of one caller.
--
-- ARGV[2]  'f' or 'c'
-- ARGV[3]  the packed fence, or the caller
-- Returns  ok or again, with the number ended; or not_held, with the number of other holders
--#include single
local kind, key = ARGV[2], ARGV[3]
if grace then
    return redis.error_reply('GRACE not restored yet')
end
drop_expired()

local matches = entries(kind, key, key, 0, BUDGET)
if solo and key == (kind == 'f' and struct.pack('>d', solo.order) or solo.caller) then
    matches[1] = prefix .. kind .. key .. solo.id
end
local ended = 0
for _, member in ipairs(matches) do
    local r = record_of(member, #key)
    if r then
        take(r)
        tell(r, kind == 'f' and 'broken' or 'released')
        ended = ended + 1
    end
end
settle()

if #matches == BUDGET then
    return commit(answer('again', ended))
elseif ended == 0 and not retried then
    return commit(answer('not_held', lock.holding))
end
return commit(answer('ok', ended))
