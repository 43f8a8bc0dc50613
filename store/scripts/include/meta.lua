-- What is known about a session: format, state, ttl, max_age, created, version (a random part and
-- a stamp), bytes, attributes, the tag of its entry in the principal's index, principal.
--#include format
local META, META_TO_VERSION = '>BBdddc8dddc8Hc0', '>BBdddc16'
local ACTIVE, CREATING, ROTATING = 1, 2, 3 -- one that is not active cannot be read
