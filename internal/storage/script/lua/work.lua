-- The bound on a batch's work. A script cannot read a clock that moves, so the functions
-- that go through a value piece by piece add an estimate to `meter.work`. Its unit is one
-- character that is escaped or folded, or about a tenth of a microsecond.

local MAX_WORK = 2000000
local ELEMENT_WORK = 20
local BASE64_WORK = 12
-- The bytes that are searched with a pattern, encoded by cjson, or only copied, for one unit.
local SEARCHED_PER_WORK = 8
local ENCODED_PER_WORK = 32
local COPIED_PER_WORK = 128

-- replace is gsub that counts its work, and returns only the text.
local function replace(s, pattern, by)
  local text, matches = gsub(s, pattern, by)
  meter.work = meter.work + matches + #s / SEARCHED_PER_WORK
  return text
end

-- count_row comes before each change of a row; `stored` is that row, unless it is new.
-- The first row of a batch always passes, so that any row can be changed or deleted alone.
local function count_row(t, stored)
  changed = changed + 1
  if changed > MAX_ROWS or t.metered and changed - done > MAX_CASCADED then
    fail('rows', t.slot)
  elseif changed > 1 and t.metered then
    meter.work = meter.work + (stored and row_weight(t, stored) / COPIED_PER_WORK or 0)
    if meter.work > MAX_WORK then
      fail('work', t.slot)
    end
  end
end
