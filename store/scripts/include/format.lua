-- The version of what holdfast stores. It is the first byte of each bucket's '#' and of each
-- session's 'm', and a script refuses what a newer version wrote.
local FORMAT = 1
