-- A migration's second step. Since it stopped claims, the migrator has checked that every ID of the new layout dated
-- after the fence exceeds every ID of the old one dated up to it. That is enough only while no grant ends later.
--
-- KEYS     the namespace's hash
-- ARGV     the migrator's token, the layout that it saw pinned (or ''), the new layout, the new fence, the quorum's
--          size, an ID for an empty member
-- Returns  'done', or 'changed' | 'late' and no write

local hashKey = KEYS[1]
local token, seenLayout, newLayout, newFence, quorum, newMemberId = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6]

local FORMAT, HORIZON_MS, MARGIN_MS = '1', 3000, 1000

local time = redis.call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)

local stored = redis.call('HMGET', hashKey, 'migrating', 'layout', 'fence', 'seen', 'memberId', 'formerLayouts')
local layout, fence, seen = stored[2] or '', tonumber(stored[3]) or 0, tonumber(stored[4]) or 0
local memberId, formerLayouts = stored[5] or newMemberId, stored[6] or ''
if stored[1] ~= token or layout ~= seenLayout then return 'changed' end
-- A failover or restore may have brought the token back and forgotten later grants. They all end at or below this.
if tonumber(newFence) < math.max(fence, math.max(now, seen) + HORIZON_MS + MARGIN_MS) then return 'late' end

-- By these, `whois` reads an old ID in its own layout.
if layout ~= '' and layout ~= newLayout then formerLayouts = formerLayouts .. newFence .. ' ' .. layout .. '\n' end

redis.call('HSET', hashKey, 'format', FORMAT, 'layout', newLayout, 'quorum', quorum, 'pinOpenUntil', '0',
  'fence', newFence, 'memberId', memberId, 'formerLayouts', formerLayouts)
return 'done'
