-- Logs a session out. That includes one that is only reserved.
--
-- ARGV[1]  the versions of If-Match
-- Returns  its meta; no_session; or version_mismatch
--#include session
load(KEYS[1])
if not session then
    return traced(NO_SESSION)
elseif not has_version(ARGV[1]) then
    return traced(redis.status_reply('version_mismatch'))
end
redis.call('DEL', SESSION)
return { meta }
