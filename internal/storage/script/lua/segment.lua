-- Encoding of values in key names and set members. The twin of keys.Segment.

-- memoized returns a table for gsub that calls `convert` once for each different match.
-- `known` keeps the answers for the rest of the script's call.
local function memoized(known, convert)
  return setmetatable(known, {__index = function(_, piece)
    local text = convert(piece)
    known[piece] = text
    return text
  end})
end

local ESCAPES = {}

local function escape(s)
  meter.work = meter.work + #s / SEARCHED_PER_WORK
  if find(s, '^[%w_@.%- ]*$') then
    return s
  end
  return replace(s, '[%c:,%%#{}]', memoized(ESCAPES, function(c) return format('%%%02X', byte(c)) end))
end

local function unescape(s)
  return replace(s, '%%(%x%x)', function(hex) return char(tonumber(hex, 16)) end)
end

local function split(s, separator)
  local parts, from = {}, 1
  while true do
    local stop = find(s, separator, from, true)
    parts[#parts + 1] = sub(s, from, (stop or 0) - 1)
    if not stop then
      return parts
    end
    from = stop + 1
  end
end

local function trim_end(s, code)
  local stop = #s
  while stop > 0 and byte(s, stop) == code do
    stop = stop - 1
  end
  meter.work = meter.work + #s - stop
  return stop == #s and s or sub(s, 1, stop)
end

local function trim_spaces(s)
  return trim_end(s, BYTE_SPACE)
end

local function trim_fraction(s)
  return find(s, '.', 1, true) and trim_end(trim_end(s, BYTE_ZERO), BYTE_POINT) or s
end

-- The embedded engine's tonumber misses a number with no point, such as 1e20, and
-- one that is too large.
local function to_float(s)
  return tonumber(s) or tonumber((gsub(s, '^%-?%d+', '%0.0'))) or 1 / 0
end

local function float_text(s)
  local number = to_float(s)
  for digits = 15, 17 do
    s = format('%.' .. digits .. 'g', number)
    if to_float(s) == number then
      break
    end
  end
  return s
end

local FOLDS = {{}, {}}

-- recase changes ASCII letters with `ascii`, and other characters to their weight
-- (form 1) or its lower-case representative (form 2), from the pinned table.
local function recase(s, ascii, form)
  s = trim_end(s, BYTE_SPACE)
  meter.work = meter.work + #s / SEARCHED_PER_WORK
  if not find(s, '[\128-\255]') then
    return ascii(s)
  end
  s = replace(s, '[A-Za-z]+', ascii)
  return replace(s, FOLD_PATTERN, memoized(FOLDS[form], function(c)
    local _, stop = find(FOLD_TABLE, c .. '=', 1, true)
    meter.work = meter.work + (stop or #FOLD_TABLE) / COPIED_PER_WORK
    return stop and (select(form, match(FOLD_TABLE, '(.-),(.-);', stop + 1))) or c
  end))
end

local function fold(s)
  meter.work = meter.work + #s / SEARCHED_PER_WORK
  if find(s, '^[a-z0-9_@.%-]*$') then
    return s
  elseif find(s, '^[%w_@.%-]*$') then
    return string.lower(s)
  end
  return escape(recase(s, string.lower, 2))
end
