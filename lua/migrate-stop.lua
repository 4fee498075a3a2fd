-- A migration's first step: claims are refused until migrate-open.lua. A later migrator takes over from an earlier
-- one, whose remaining steps then fail on the token.
--
-- KEYS     the namespace's hash
-- ARGV     the migrator's token, the layout that it saw pinned ('' on an empty member of a quorum)
-- Returns  'done', or 'changed' and no write

local hashKey, token, seenLayout = KEYS[1], ARGV[1], ARGV[2]

local time = redis.call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)

local stored = redis.call('HMGET', hashKey, 'layout', 'pinOpenUntil')
if (stored[1] or '') ~= seenLayout then return 'changed' end
-- An open pin may be a newcomer's mistake, and only a running generator's claim can correct it.
if now <= (tonumber(stored[2]) or 0) then return 'changed' end

redis.call('HSET', hashKey, 'migrating', token)
return 'done'
