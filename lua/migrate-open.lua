-- A migration's last step, and the way back from a refused one: claims are allowed again.
--
-- KEYS     the namespace's hash
-- ARGV     the migrator's token, the layout that it expects to be pinned (or '')
-- Returns  'done', or 'changed' and no write

local hashKey, token, expectedLayout = KEYS[1], ARGV[1], ARGV[2]

local stored = redis.call('HMGET', hashKey, 'migrating', 'layout')
if stored[1] ~= token or (stored[2] or '') ~= expectedLayout then return 'changed' end

redis.call('HDEL', hashKey, 'migrating')
return 'done'
