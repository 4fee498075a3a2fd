-- Which of the free slots a claim takes. Any choice would be safe. This one keeps a new fleet off the slots of an old
-- one, and gives the caller the longest past.

-- A heartbeat wants all its slots, and leaves out these arguments.
local wantedCount = tonumber(ARGV[17] or math.huge) -- the most slots to grant
local leastCount = tonumber(ARGV[18] or 0) -- take no free slot unless this many can be had
local spareFromSlot = tonumber(ARGV[19] or math.huge) -- slots from this number up are taken last, which keeps the hash small
local youngSlots, oldSlots = ARGV[20] or '', ARGV[21] or '' -- more slots, of which only those for the namespace's age are taken
local endsYouth = ARGV[22] == '1' -- whether the search found no free starter slot, so that the namespace is old from now on

local function slotsThatSuit(ageMs) return (ageMs < YOUNG_FOR_MS) and youngSlots or oldSlots end

local function isSpare(slot) return tonumber(slot) >= spareFromSlot end

-- A spare ranks below every free slot that was offered before it.
local function mayBeChosen(slot, earlierFreeCount) return earlierFreeCount < wantedCount or not isSpare(slot) end

-- Returns the entries to take, and the slots that are free but too few.
local function choose(own, free)
  if #free == 0 and #own <= wantedCount then return own, free end

  for _, entry in ipairs(free) do entry.rank = isSpare(entry.slot) and math.huge or entry.nextFloorMs end
  table.sort(free, function(one, other)
    if one.rank ~= other.rank then return one.rank < other.rank end
    return one.position < other.position
  end)

  local taken, tooFew = { unpack(own, 1, math.min(#own, wantedCount)) }, {}
  local hasEnough = #taken + #free >= leastCount
  for _, entry in ipairs(free) do
    if not hasEnough then
      tooFew[#tooFew + 1] = entry.slot
    elseif #taken < wantedCount then
      taken[#taken + 1] = entry
    end
  end
  return taken, tooFew
end
