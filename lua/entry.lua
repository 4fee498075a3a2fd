-- A slot's entry as text: 'floor ceiling lastUsed claimedAt token lease'. docs/protocol.md describes each part.
-- Every heartbeat reads and writes one, so numbers that seldom change are kept as text.

local RELEASED = '-' -- in place of the token
local NEVER_USED = '0 0 0 0 - '
local NO_FORMER_RANGE = '0,0'

local function leaseEndMs(token, ceiling, ceilingMs, expiresAt)
  return (token == RELEASED or not expiresAt or expiresAt == ceiling) and ceilingMs or tonumber(expiresAt)
end

-- The token, the ceiling and the lease's end. A search meets many busy slots, and reads no more of them than this.
local function readHold(text)
  if not text then return RELEASED, 0, 0 end
  local ceiling, token, leaseAt = string.match(text, '^%d+ (%d+) %d+ %d+ (%S+) ()')
  local ceilingMs = tonumber(ceiling)
  return token, ceilingMs, leaseEndMs(token, ceiling, ceilingMs, string.match(text, '^{"expiresAt":(%d+)', leaseAt))
end

local function readEntry(slot, text)
  text = text or NEVER_USED
  local floor, ceiling, lastUsed, claimedAt, token, leaseAt = string.match(text, '^(%d+) (%d+) (%d+) (%d+) (%S+) ()')
  local expiresAt, after, half, former =
    string.match(text, '^{"expiresAt":(%d+),"after":(%d+),"half":"(%a+)","former":%[([%d,]+)', leaseAt)
  -- Earlier releases stored less.
  expiresAt = expiresAt or string.match(text, '^{"expiresAt":(%d+)', leaseAt)
  local ceilingMs = tonumber(ceiling)
  return {
    slot = slot, text = text, leaseAt = leaseAt, token = token, claimedAt = claimedAt, lastUsed = lastUsed,
    floor = floor, floorMs = tonumber(floor), ceilingMs = ceilingMs,
    expiresAtMs = leaseEndMs(token, ceiling, ceilingMs, expiresAt),
    after = after or '0', half = half or 'whole', former = former or NO_FORMER_RANGE,
  }
end

-- `holder` is the fields of a JSON object, and its closing brace.
local function entryText(floor, ceiling, lastUsed, claimedAt, token, expiresAt, after, half, former, holder)
  return floor .. ' ' .. ceiling .. ' ' .. lastUsed .. ' ' .. claimedAt .. ' ' .. token .. ' {"expiresAt":' .. expiresAt ..
    ',"after":' .. after .. ',"half":"' .. half .. '","former":[' .. former .. '],' .. holder
end
