-- Drops a name's expired holders and looks for dead waiters, for an inspection or a sweep.
--
-- Returns  ok or again
--#include commit
settle(true)
return commit(more and not grace and 'again' or 'ok', 0, nil, true)
