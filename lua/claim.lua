-- The first claim and every heartbeat. A grant says: on this slot, the milliseconds from floor to ceiling are the
-- caller's for ever. docs/protocol.md gives the argument and the stored format. It is safe to run twice, or late.
--
-- KEYS     the namespace's hash, and its history unless a Cluster is moving them
-- ARGV     as named below. Lists of slots are separated by commas
-- Returns  'granted', now, memberId, generation, aheadMs, busy, then slot, floor, ceiling for each slot held,
--          or a refusal and no write: 'format' | 'migrating' | 'layout' | 'quorum' | 'skew', now, detail

local hashKey, historyKey = KEYS[1], KEYS[2]
local token, holder, layout, quorum = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local epoch = ARGV[5] -- from a majority of sentinels or Cluster primaries, or ''
local wall, lastUsed, isRunning = tonumber(ARGV[6]), tonumber(ARGV[7]), ARGV[8] == '1'
local wanted, preferred, avoided, maySearch = tonumber(ARGV[9]), ARGV[10], ARGV[11], ARGV[12] == '1'
local poolFirst, poolSize, poolStride = tonumber(ARGV[13]), tonumber(ARGV[14]), tonumber(ARGV[15])
local searchFrom, newMemberId, expectedNow = tonumber(ARGV[16]), ARGV[17], tonumber(ARGV[18])

local FORMAT = '1'
local HORIZON_MS, MARGIN_MS, SKEW_LIMIT_MS, ROLLBACK_LIMIT_MS = 3000, 1000, 10000, 20000
local FIRST_WINDOW, PROBES_PER_WINDOW, LEAP_FRACTION, FULL_POOL_MEMORY_MS = 1024, 8, 0.618, 200
local HISTORY_LENGTH = 10000

local time = redis.call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)

local stored = redis.call('HMGET', hashKey, 'format', 'layout', 'quorum', 'pinOpenUntil', 'migrating', 'generation',
  'epoch', 'fence', 'seen', 'memberId', 'fullPool', 'fullAt', 't:' .. token)
local format, pinnedLayout, pinnedQuorum, pinOpenUntil = stored[1], stored[2], stored[3], tonumber(stored[4]) or 0
local migrating, storedGeneration, storedEpoch = stored[5], stored[6], stored[7]
local fence, seen, memberId = tonumber(stored[8]) or 0, tonumber(stored[9]) or 0, stored[10]
local fullPool, fullAt, slotsOfToken = stored[11], tonumber(stored[12]) or 0, stored[13] or ''
local isMissing = not format

-- An error does not undo earlier writes, so the hash gets all of them at the end, in one command.
local writes, records, replacedTokens = {}, {}, {}
local function digits(number) return string.format('%.0f', number) end
local function set(field, value)
  writes[#writes + 1] = field
  writes[#writes + 1] = type(value) == 'number' and digits(value) or value
end
local function record(kind, text) records[#records + 1] = kind .. ' ' .. digits(now) .. ' ' .. text end

-- 1. Refuse a caller that this namespace is not for.
local info = redis.pcall('INFO', 'replication')
if type(info) ~= 'string' then info = '' end
if string.find(info, 'role:slave', 1, true) then return { err = 'READONLY This server is a replica.' } end
if format and format ~= FORMAT then return { 'format', now, format } end
if migrating then return { 'migrating', now, migrating } end
-- After a loss, a generator that was already running knows better than a newcomer what the table holds.
local setsPin = isMissing or (isRunning and now <= pinOpenUntil)
if not setsPin and pinnedQuorum ~= quorum then return { 'quorum', now, pinnedQuorum } end
if not setsPin and pinnedLayout ~= layout then return { 'layout', now, pinnedLayout } end

-- 2. Might Redis have forgotten a grant? The replication ID changes with every restart and promotion.
local generation = string.match(info, 'master_replid:(%x+)')
local isBlind = not generation
local isSuspect = isBlind or isMissing or generation ~= storedGeneration or (epoch ~= '' and epoch ~= storedEpoch)

-- 3. Redis's clock needs a witness: the caller's clock, or a recent call in a state that can be trusted.
local function agreesWithNow(other) return math.abs(now - other) <= SKEW_LIMIT_MS end
if not agreesWithNow(wall) and (isSuspect or not agreesWithNow(seen)) then return { 'skew', now, '' } end

-- 4. Every forgotten grant ends at or below this.
local forgottenUntil = math.max(now, wall, seen) + HORIZON_MS + MARGIN_MS
if isMissing or (isSuspect and not isBlind) then
  memberId = newMemberId -- by which a quorum sees that two URLs lead to one hash
  set('memberId', memberId)
  record('loss', digits(seen) .. ' ' .. digits(forgottenUntil))
end
if isSuspect and not isBlind then
  fence = math.max(fence, forgottenUntil)
  set('fence', fence)
  set('generation', generation)
  if epoch ~= '' then set('epoch', epoch) end
end
if setsPin then
  pinOpenUntil = isRunning and 0 or forgottenUntil
  set('format', FORMAT)
  set('layout', layout)
  set('quorum', quorum)
  set('pinOpenUntil', pinOpenUntil)
end
set('seen', now)

-- 5. Choose slots: the caller's own, then free ones.
local chosen, passed, busy, ownCount = {}, {}, 0, 0
local aheadMs = seen - now > ROLLBACK_LIMIT_MS and seen - now or 0
for slot in string.gmatch(avoided, '%d+') do passed[slot] = true end

local function consider(slot)
  if passed[slot] or #chosen == wanted then return end
  passed[slot] = true
  local text = redis.call('HGET', hashKey, 's:' .. slot)
  local floor, ceiling, claimedAt, owner = string.match(text or '0 0 0 0 - ', '^(%d+) (%d+) %d+ (%d+) (%S+) ')
  ceiling = tonumber(ceiling)
  if owner == token or ceiling < now then
    chosen[#chosen + 1] =
      { slot = slot, text = text, floor = tonumber(floor), ceiling = ceiling, claimedAt = claimedAt, owner = owner }
    if owner == token then ownCount = ownCount + 1 end
  elseif ceiling - now > ROLLBACK_LIMIT_MS then
    aheadMs = math.max(aheadMs, ceiling - now)
  else
    busy = busy + 1
  end
end

-- The window widens only when it is crowded, so the hash stays small in a layout with millions of slots. Probes leap
-- about in it, because its lower half is the crowded window before it. Only the last resort is a scan.
local function search()
  local function isDoneAfter(index)
    consider(digits(poolFirst + index * poolStride))
    return #chosen == wanted
  end
  local window = FIRST_WINDOW / 2
  repeat
    window = math.min(window * 2, poolSize)
    local leap = math.floor(window * LEAP_FRACTION / 2) * 2 + 1
    for step = 0, PROBES_PER_WINDOW + wanted - 1 do
      if isDoneAfter((searchFrom + step * leap) % window) then return end
    end
  until window == poolSize
  for step = 0, poolSize - 1 do
    if isDoneAfter((searchFrom + step) % poolSize) then return end
  end
end

for slot in string.gmatch(preferred, '%d+') do consider(slot) end
if maySearch and #chosen < wanted then
  -- These were won by a claim whose reply was lost.
  for slot in string.gmatch(slotsOfToken, '%d+') do consider(slot) end
end
if maySearch and #chosen < wanted then
  -- However many pods wait on a full pool, it is scanned only a few times a second.
  local pool = table.concat({ ARGV[13], ARGV[14], ARGV[15], wanted - #chosen }, ' ')
  if pool == fullPool and math.abs(now - fullAt) < FULL_POOL_MEMORY_MS then
    busy = math.max(busy, 1)
  else
    search()
    if #chosen < wanted and avoided == '' and aheadMs == 0 then
      set('fullPool', pool)
      set('fullAt', now)
    end
  end
  -- Rivals that each booted with a part of what they need would starve one another.
  if #chosen < wanted and not isRunning and ownCount == 0 then chosen = {} end
end

-- 6. Write each ceiling before any of its range is used.
-- Ranges stay empty while the pin can be overruled, and while a second loss could bring back a lease that looks live.
local isWithheld = now <= pinOpenUntil or now <= fence - MARGIN_MS
local reply, slots = { 'granted', now, memberId, generation or '', aheadMs, busy }, {}
for _, old in ipairs(chosen) do
  local isRenewal = old.owner == token
  local floor = isRenewal and old.floor or old.ceiling + 1
  floor = math.max(floor, fence + 1)
  -- With no replication ID a loss cannot be seen, so each claim fences itself. Only a lease that is live, by both
  -- clocks, proves that nobody can have been given the slot in a forgotten past.
  if isBlind and not (isRenewal and old.ceiling >= math.max(now, expectedNow) + MARGIN_MS) then
    floor = math.max(floor, forgottenUntil + HORIZON_MS + 1)
  end
  local ceiling = math.max(old.ceiling, now + HORIZON_MS)

  local claimedAt = isRenewal and old.claimedAt or digits(now)
  local text = table.concat({ digits(floor), digits(ceiling), digits(lastUsed), claimedAt, token, holder }, ' ')
  set('s:' .. old.slot, text)
  if not isRenewal or floor ~= old.floor then
    if old.owner ~= '-' then record('expire', old.slot .. ' ' .. old.text) end
    record('claim', old.slot .. ' ' .. text)
  end
  if not isRenewal and old.owner ~= '-' then replacedTokens[#replacedTokens + 1] = 't:' .. old.owner end

  slots[#slots + 1] = old.slot
  reply[#reply + 1] = tonumber(old.slot)
  reply[#reply + 1] = floor
  reply[#reply + 1] = isWithheld and math.min(ceiling, floor - 1) or ceiling
end
if #slots > 0 then set('t:' .. token, table.concat(slots, ',')) end

if historyKey and #records > 0 then
  redis.call('LPUSH', historyKey, unpack(records))
  redis.call('LTRIM', historyKey, 0, HISTORY_LENGTH - 1)
end
if #replacedTokens > 0 then redis.call('HDEL', hashKey, unpack(replacedTokens)) end
redis.call('HSET', hashKey, unpack(writes))
return reply
