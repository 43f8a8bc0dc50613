-- Records the format under this key prefix, unless a newer one is there.
--
-- KEYS[1]  PREFIX:format
-- Returns  the stored format and this build's
--#include format
local stored = tonumber(redis.call('GET', KEYS[1])) or 0
if stored < FORMAT then
    -- A full server refuses it, and must still be usable for releases.
    redis.pcall('SET', KEYS[1], string.format('%d', FORMAT))
end
return { stored, FORMAT }
