-- For a script that does one thing to the name ARGV[1], and ends with `return commit(answer(...))`.
--#include commit
open(KEYS[1], ARGV[1])

local function commit(reply, untraced)
    save(confirmed and not untraced)
    return reply
end
