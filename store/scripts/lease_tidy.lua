-- Drops a name's expired holders and looks for dead waiters, for an inspection or a sweep.
--
-- Returns  ok or again
--#include single
settle(true)
return commit(answer(more and not grace and 'again' or 'ok'), true)
