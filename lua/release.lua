-- Gives back the unused top of the caller's ranges, so that its slots are free at once. The caller has stopped
-- issuing and never claims with this token again, so it is safe to run twice, or late.
--
-- KEYS     the namespace's hash, and its history unless a Cluster is moving them
-- ARGV     token, the last timestamp used, the slots held (separated by commas)
-- Returns  the number of slots released

local hashKey, historyKey = KEYS[1], KEYS[2]
local token, lastUsed, held = ARGV[1], tonumber(ARGV[2]), ARGV[3]

local FORMAT, HISTORY_LENGTH = '1', 10000

local stored = redis.call('HMGET', hashKey, 'format', 't:' .. token)
if stored[1] ~= FORMAT then return 0 end

local time = redis.call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)

local released = 0
-- The stored list adds slots won by a claim whose reply never arrived.
for slot in string.gmatch(held .. ',' .. (stored[2] or ''), '%d+') do
  local text = redis.call('HGET', hashKey, 's:' .. slot) or ''
  local floor, ceiling, claimedAt, owner, holder = string.match(text, '^(%d+) (%d+) %d+ (%d+) (%S+) (.*)$')
  if owner == token then
    -- Below the floor lie earlier holders' IDs.
    ceiling = math.min(tonumber(ceiling), math.max(lastUsed, tonumber(floor) - 1))
    text = string.format('%s %.0f %.0f %s - %s', floor, ceiling, lastUsed, claimedAt, holder)
    if historyKey then redis.call('LPUSH', historyKey, string.format('release %.0f %s %s', now, slot, text)) end
    redis.call('HSET', hashKey, 's:' .. slot, text)
    released = released + 1
  end
end

if historyKey then redis.call('LTRIM', historyKey, 0, HISTORY_LENGTH - 1) end
redis.call('HDEL', hashKey, 't:' .. token, 'fullPool')
return released
