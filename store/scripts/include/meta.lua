-- What is known about a session: format, state, ttl, max_age, created, version (a random part and
-- a stamp), bytes, attributes, the tag of its entry in the principal's index, principal.
--#include context
--#include format
local META, META_TO_VERSION = '>BBdddc8dddc8Hc0', '>BBdddc16'
local ACTIVE, CREATING, ROTATING = 1, 2, 3 -- one that is not active cannot be read

-- The time that a session has left once its idle timer is restarted, or -1 for no end.
local function left_after_touch(ttl, max_age, created)
    if max_age < 0 then
        return ttl
    end
    local rest = math.max(math.ceil(created + max_age - now), 1)
    return (ttl < 0 or rest < ttl) and rest or ttl
end
