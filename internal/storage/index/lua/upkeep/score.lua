-- Upkeep of a score index. `was` and `is` are values, as stored.

{{define "move"}}
  move_score({{.Key}}, was,
    is and ({{.Score "is"}} or not lenient and fail('score', {{.Slot}}, {{.Number}}, new)), {{.Member}})
{{end}}

local function move_score(key, was, score, id)
  at = key
  if score then
    call('ZADD', key, score, id)
  elseif was then
    call('ZREM', key, id)
  end
end

-- Scores of values, or false for one that would share its score with a
-- neighbour. The twin of keys.Score.

local function score_number(s)
  local EXACT_DIGITS = 15
  return (#s <= EXACT_DIGITS or format('%.' .. #(match(s, '%.(.*)') or '') .. 'f', to_float(s)) == s) and s
end

-- whole_seconds counts from 1970, and gives nil for a zero month or day.
local function whole_seconds(s)
  local y1, y2, y3, y4, _, m1, m2, _, d1, d2, _, h1, h2, _, i1, i2, _, s1, s2 = byte(s, 1, 19)
  -- Each digit's byte is 48 too high, so these are what '00' and '0000' add up to.
  local ZERO2, ZERO4 = 48 * 11, 48 * 1111
  local year = y1 * 1000 + y2 * 100 + y3 * 10 + y4 - ZERO4
  local month, day = m1 * 10 + m2 - ZERO2, d1 * 10 + d2 - ZERO2
  if month == 0 or day == 0 then
    return nil
  end
  -- Years count from March, so that the leap day comes last.
  if month < 3 then
    year = year - 1
    month = month + 12
  end
  local leaps = (year - year % 4) / 4 - (year - year % 100) / 100 + (year - year % 400) / 400
  -- Five months have 153 days, so this counts the days of the earlier months in fifths.
  local earlier = 153 * (month - 3) + 2
  local EPOCH_DAY, DAY_SECONDS = 719469, 86400
  local seconds = (year * 365 + leaps + (earlier - earlier % 5) / 5 + day - EPOCH_DAY) * DAY_SECONDS
  if h1 then
    seconds = seconds + (h1 * 10 + h2 - ZERO2) * 3600 + (i1 * 10 + i2 - ZERO2) * 60 + s1 * 10 + s2 - ZERO2
  end
  return seconds
end

-- The times in one call mostly share their second, so the last one is kept.
local last_second = {false, false, false}

local function score_date(s)
  -- The length of 'YYYY-MM-DD hh:mm:ss'.
  local WHOLE = 19
  local second = sub(s, 1, WHOLE)
  if second ~= last_second[1] then
    local count = whole_seconds(second)
    if not count then
      return false
    end
    last_second[1], last_second[2], last_second[3] = second, count, format('%d', count)
  end
  local seconds = last_second[2]
  -- Below 2^33 seconds, doubles are less than a microsecond apart.
  if #s <= WHOLE or seconds >= 0 and seconds < 2 ^ 33 then
    return last_second[3] .. sub(s, WHOLE + 1)
  end
  local fraction = '0' .. sub(s, WHOLE + 1)
  local score = seconds + tonumber(fraction)
  return format('%.' .. (#s - WHOLE - 1) .. 'f', score - seconds) == fraction and format('%.17g', score)
end

local function score_time(s)
  local sign, hours, minutes, seconds, fraction = match(s, '^(%-?)(%d+):(%d+):(%d+)(.*)$')
  local whole = tonumber(hours, 10) * 3600 + tonumber(minutes, 10) * 60 + tonumber(seconds, 10)
  return sign .. format('%.17g', whole + tonumber('0' .. fraction))
end
