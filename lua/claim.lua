-- The first claim and every heartbeat. A grant says: on this slot, the milliseconds from floor to ceiling are the
-- caller's until it stops for good. No two running pods have the same one, because
--
--   - a ceiling is stored before it is returned, and the slot's next holder starts above it (step 8),
--   - when this server may have forgotten a grant, it grants only above a fence (steps 5 and 6), and
--   - a primary and the replica that replaces it grant opposite halves (step 4).
--
-- It is safe to run twice, or late. All times are Unix ms. entry.lua, choose.lua, history.lua and first-format.lua stand
-- before it, and nothing in them bears on this argument.
--
-- KEYS[1]  the namespace's hash

local token = ARGV[1] -- names one generator, and is never used by another
local holder = ARGV[2] -- the end of a JSON object that describes the caller
local layout = ARGV[3] -- the signature of the caller's layout
local layoutStartMs, layoutEndMs = ARGV[4], ARGV[5] -- the times that this layout can hold
local quorumSize = ARGV[6] -- how many servers the caller names
local newMemberId = ARGV[7] -- a name for this hash, should it need one
local term = ARGV[8] -- the primary's Sentinel or Cluster term, or ''
local isVoted = ARGV[9] == '1' -- whether a majority of sentinels or other primaries vouches for that term
local wallMs = tonumber(ARGV[10]) -- the caller's own idea of the time
local expectedNowMs = ARGV[11] -- what this server's clock should show, going by its last reply
local lastUsed = ARGV[12] -- the time in the caller's last ID
local isRunning = ARGV[13] == '1' -- whether the caller has finished its boot
local blindLeaseMs = ARGV[14] -- how long its lease must last, if scripts get no generation
local knownRanges = ARGV[15] -- 'slot floor ceiling half wonAt ' for each range that this address last granted the caller
local offeredSlots = ARGV[16] -- the slots to renew or take, with spaces between them. choose.lua reads what follows

-- Returns a refusal, with no write:
--   'role' | 'generation' | 'format' | 'oldPods' | 'migrating' | 'quorum' | 'layout' | 'skew' | 'epoch', now, detail
-- or:
--   'granted', now, the time since the last claim, the namespace's age, memberId, generation, half, what else was found,
--   and then slot, floor, ceiling and after for each grant. What else was found is 0, or three lists: how far ahead the
--   nearest and the furthest ceiling of a busy slot lie, the slots that are free but too few, and the slots that are disputed.

local nowMs = readNowMs()
local now = digits(nowMs)

local names = { 'format', 'layout', 'quorum', 'pinOpenUntil', 'migrating', 'generation', 'epoch', 'fence', 'seen',
  'memberId', 'created', 'half', 'halved' }
local slots, positions = {}, {} -- each slot once, and where its entry stands among the names
local function addSlots(text)
  for slot in string.gmatch(text, '%d+') do
    if not positions[slot] then
      slots[#slots + 1], names[#names + 1] = slot, 's:' .. slot
      positions[slot] = #names
    end
  end
end
addSlots(offeredSlots)
local stored = redis.call('HMGET', KEYS[1], unpack(names))
local format, pinnedLayout, pinnedQuorumSize, pinOpenUntilMs = stored[1], stored[2], stored[3], tonumber(stored[4] or 0)
local migrating, storedGeneration, storedTerm = stored[5], stored[6], stored[7]
local storedFenceMs, seenMs, memberId = tonumber(stored[8] or 0), tonumber(stored[9] or 0), stored[10]
local createdMs, storedHalf, isHalved = tonumber(stored[11] or 0), stored[12] or '', stored[13]
local isMissing = not format

local writes = {}
local function set(name, value)
  writes[#writes + 1] = name
  writes[#writes + 1] = value
end

-- 1. Refuse a server that cannot be trusted. Its generation changes at each restart and promotion.
local info = redis.pcall('INFO', 'replication')
local mayCallInfo = type(info) == 'string'
if not mayCallInfo then info = '' end
local role = infoValue(info, 'role:') or 'master'
if role == 'slave' then return { err = 'READONLY This server is a replica.' } end
if role ~= 'master' then return { 'role', nowMs, role } end
local generation = infoValue(info, 'master_replid:') or (mayCallInfo and readRunId())
if generation and not string.find(generation, '[^0]') then return { 'generation', nowMs, generation } end
local isBlind = not generation

-- 2. Refuse a caller that this namespace is not for.
if format and format ~= FORMAT and format ~= FIRST_FORMAT then return { 'format', nowMs, format } end
if format == FIRST_FORMAT and hasLiveLease(nowMs, seenMs) then return { 'oldPods', nowMs, '' } end
if migrating then return { 'migrating', nowMs, migrating } end
-- After a loss, a generator that was already running knows better than a newcomer what the table holds.
local setsPin = isMissing or (isRunning and nowMs <= pinOpenUntilMs)
if not setsPin and pinnedQuorumSize ~= quorumSize then return { 'quorum', nowMs, pinnedQuorumSize } end
if not setsPin and pinnedLayout ~= layout then return { 'layout', nowMs, pinnedLayout } end

-- 3. Refuse when nothing confirms this server's clock: neither the caller's, nor a recent call in a trusted state.
local isReplaced = not isBlind and (generation ~= storedGeneration or (term ~= '' and term ~= storedTerm))
if math.abs(nowMs - wallMs) > SKEW_LIMIT_MS then
  local isSuspect = isBlind or isMissing or isReplaced
  if isSuspect or math.abs(nowMs - seenMs) > SKEW_LIMIT_MS then return { 'skew', nowMs, '' } end
  -- It is the caller's clock that is wrong, and that must not move a fence.
  wallMs = nowMs
end
if setsPin and (nowMs < tonumber(layoutStartMs) or nowMs >= tonumber(layoutEndMs)) then return { 'epoch', nowMs, '' } end

if format ~= FORMAT then set('format', FORMAT) end
set('seen', now)
if isMissing then
  createdMs = nowMs
  set('created', now)
end
if endsYouth then
  createdMs = 0
  set('created', '0')
end

-- 4. Take the half that the last server process did not have, since that process may still be granting.
local ownHalf, halfGeneration, halfProcess = string.match(storedHalf, '^(%a+) (%S+) (%S+)$')
if not isBlind and generation ~= halfGeneration then
  -- The generation also changes when a first replica attaches, and that replica may have copied the hash before now.
  local process = readRunId() or generation
  if process ~= halfProcess then ownHalf = ownHalf == 'low' and 'high' or 'low' end
  set('half', ownHalf .. ' ' .. generation .. ' ' .. process)
end
-- The whole is granted only while no replica can have a copy, or while voters keep a deposed primary out of use.
if not isHalved and not isBlind and not isVoted and not string.find(info, 'repl_backlog_active:0', 1, true) then
  isHalved = true
  set('halved', '1')
end
local half = isHalved and ownHalf or 'whole'

local function canMeet(oneHalf, otherHalf) return oneHalf == otherHalf or oneHalf == 'whole' or otherHalf == 'whole' end

-- 5. After a flush, a restart or a promotion, raise the fence over every grant that may have been forgotten.
local forgottenUntilMs = fenceAbove(math.max(nowMs, wallMs, seenMs))
local fenceMs, lossCause = storedFenceMs, nil
if isMissing or isReplaced then
  lossCause = isMissing and 'missing' or 'replaced'
  memberId = newMemberId .. '.' .. now
  set('memberId', memberId)
end
if lossCause and not isBlind then
  fenceMs = math.max(fenceMs, forgottenUntilMs)
  set('generation', generation)
  if term ~= '' then set('epoch', term) end
end

-- 6. Do the same if the hash does not show what the caller was granted, and tell the caller if another pod has any of it.
local ageMs = nowMs - createdMs
addSlots(slotsThatSuit(ageMs))
if #names > #stored then
  for _, text in ipairs(redis.call('HMGET', KEYS[1], unpack(names, #stored + 1))) do stored[#stored + 1] = text end
end
local entries = {}
local function entryOf(slot)
  entries[slot] = entries[slot] or readEntry(slot, stored[positions[slot]])
  return entries[slot]
end
local function holdOf(slot)
  local entry = entries[slot]
  if entry then return entry.token, entry.ceilingMs, entry.expiresAtMs end
  return readHold(stored[positions[slot]])
end

local witnessedMs, disputedSlots = 0, {}
for slot, floor, ceiling, knownHalf, wonAt in string.gmatch(knownRanges, '(%d+) (%d+) (%d+) (%a+) (%d+) ') do
  local entry, knownCeilingMs = entryOf(slot), tonumber(ceiling)
  local isOwn = entry.token == token
  local isShown = (isOwn and entry.ceilingMs >= knownCeilingMs) or (not isOwn and entry.floorMs > knownCeilingMs)
  if not isShown and knownCeilingMs > fenceMs and canMeet(knownHalf, half) then
    witnessedMs = math.max(witnessedMs, knownCeilingMs)
  end

  if not isOwn then
    local function isRival(floorMs, ceilingMs)
      -- Old data may show an earlier holder as it was before its release. That range ends within a horizon of the win.
      local isEarlierHolder = ceilingMs <= tonumber(wonAt) + HORIZON_MS
      return not isEarlierHolder and math.max(floorMs, tonumber(floor)) <= math.min(ceilingMs, knownCeilingMs)
    end
    local formerFloor, formerCeiling = string.match(entry.former, '(%d+),(%d+)')
    local isPresentRival = canMeet(knownHalf, entry.half) and isRival(entry.floorMs, entry.ceilingMs)
    local isFormerRival = isRival(tonumber(formerFloor), tonumber(formerCeiling))
    if isPresentRival or isFormerRival then disputedSlots[#disputedSlots + 1] = slot end
  end
end
if witnessedMs > 0 then
  fenceMs = math.max(fenceMs, forgottenUntilMs, witnessedMs)
  lossCause = lossCause or 'forgotten'
end

if fenceMs ~= storedFenceMs then set('fence', digits(fenceMs)) end
if lossCause then
  set('loss', now .. ' ' .. lossCause)
  record('loss', now, digits(seenMs), digits(math.max(fenceMs, forgottenUntilMs)))
end
if setsPin then
  pinOpenUntilMs = isRunning and 0 or forgottenUntilMs
  set('layout', layout)
  set('quorum', quorumSize)
  set('pinOpenUntil', digits(pinOpenUntilMs))
end

-- 7. A slot can be taken if it is the caller's own, or if its lease has ended.
local own, free, busyForMs = {}, {}, {}
for _, slot in ipairs(slots) do
  local heldBy, ceilingMs, expiresAtMs = holdOf(slot)
  if heldBy == token then
    local entry = entryOf(slot)
    entry.nextFloorMs, entry.nextAfter = entry.floorMs, entry.after
    own[#own + 1] = entry
  elseif expiresAtMs >= nowMs then
    local aheadMs = ceilingMs - nowMs
    if aheadMs <= (busyForMs[1] or aheadMs) then busyForMs[1] = aheadMs end
    if aheadMs >= (busyForMs[2] or aheadMs) then busyForMs[2] = aheadMs end
  elseif mayBeChosen(slot, #free) then
    local entry = entryOf(slot)
    entry.position = positions[slot]
    entry.nextFloorMs, entry.nextAfter = entry.ceilingMs + 1, '0'
    -- A holder that released has stopped for good, so the next one gets its range too, for ticks after its last ID.
    if entry.token == RELEASED and tonumber(entry.lastUsed) < nowMs then
      entry.nextFloorMs, entry.nextAfter = math.min(entry.floorMs, entry.ceilingMs + 1), entry.lastUsed
    end
    free[#free + 1] = entry
  end
end
local taken, tooFewSlots = choose(own, free)

-- 8. Store each ceiling before any of its range is used.
-- A range stays empty while the pin can be overruled, and while a second loss could bring back a lease that looks live.
local isWithheld = nowMs <= pinOpenUntilMs or nowMs <= fenceMs
local alsoFound = #busyForMs + #tooFewSlots + #disputedSlots > 0 and { busyForMs, tooFewSlots, disputedSlots } or 0
local reply = { 'granted', nowMs, nowMs - seenMs, ageMs, memberId, generation or '', half, alsoFound }
for _, old in ipairs(taken) do
  local isRenewal = old.token == token
  local floorMs = math.max(old.nextFloorMs, fenceMs + 1)
  local ceilingMs = math.max(old.ceilingMs, nowMs + HORIZON_MS)
  -- A lease's end never falls, or old data could bring back the longer lease after the slot has gone to another pod.
  local expiresAtMs = math.max(ceilingMs, isRenewal and old.expiresAtMs or 0)
  if isBlind then
    -- With no generation a loss cannot be seen, so each claim fences itself. Only a lease that is live, by both clocks
    -- and with the margin to spare, proves that nobody can have been granted the slot in a forgotten past.
    local isLive = isRenewal and old.expiresAtMs >= math.max(nowMs, tonumber(expectedNowMs)) + MARGIN_MS
    if not isLive then floorMs = math.max(floorMs, forgottenUntilMs + HORIZON_MS + 1) end
    expiresAtMs = math.max(expiresAtMs, nowMs + tonumber(blindLeaseMs))
  end

  -- The holder keeps what lies below a floor that moves, and step 6 must be able to see that.
  local hasFloorMoved = floorMs ~= old.floorMs
  local former = isRenewal and old.former or NO_FORMER_RANGE
  if isRenewal and hasFloorMoved then
    local firstFloor = former == NO_FORMER_RANGE and old.floor or string.match(former, '%d+')
    former = firstFloor .. ',' .. digits(old.ceilingMs)
  end

  local floor, ceiling = hasFloorMoved and digits(floorMs) or old.floor, digits(ceilingMs)
  local expiresAt = expiresAtMs == ceilingMs and ceiling or digits(expiresAtMs)
  local claimedAt = isRenewal and old.claimedAt or now
  local text = entryText(floor, ceiling, lastUsed, claimedAt, token, expiresAt, old.nextAfter, half, former, holder)
  set('s:' .. old.slot, text)
  if not isRenewal or hasFloorMoved or half ~= old.half then
    if old.token ~= RELEASED then record('expire', now, old.slot, old.text) end
    record('claim', now, old.slot, text)
  end

  local last = #reply
  reply[last + 1], reply[last + 2] = old.slot, floorMs
  reply[last + 3] = isWithheld and math.min(ceilingMs, floorMs - 1) or ceilingMs
  reply[last + 4] = old.nextAfter
end

store(writes)
storeHistory()
return reply
