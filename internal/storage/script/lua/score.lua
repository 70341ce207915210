-- Scores of values, or false for one that would share its score with a
-- neighbour. The twin of keys.Score.

local function score_number(s)
  return (#s < 16 or format('%.' .. #(match(s, '%.(.*)') or '') .. 'f', to_float(s)) == s) and s
end

-- whole_seconds counts from 1970, and gives nil for a zero month or day.
local function whole_seconds(s)
  local y1, y2, y3, y4, _, m1, m2, _, d1, d2, _, h1, h2, _, i1, i2, _, s1, s2 = byte(s, 1, 19)
  -- Each digit's byte is 48 too high.
  local year, month, day = y1 * 1000 + y2 * 100 + y3 * 10 + y4 - 53328, m1 * 10 + m2 - 528, d1 * 10 + d2 - 528
  if month == 0 or day == 0 then
    return nil
  end
  -- Years count from March, so that the leap day comes last.
  if month < 3 then
    year = year - 1
    month = month + 12
  end
  local leaps, earlier = (year - year % 4) / 4 - (year - year % 100) / 100 + (year - year % 400) / 400, 153 * month - 457
  local seconds = (year * 365 + leaps + (earlier - earlier % 5) / 5 + day - 719469) * 86400
  if h1 then
    seconds = seconds + (h1 * 10 + h2 - 528) * 3600 + (i1 * 10 + i2 - 528) * 60 + s1 * 10 + s2 - 528
  end
  return seconds
end

-- The times in one call mostly share their second, so the last one is kept.
local last_second = {false, false, false}

local function score_date(s)
  local second = sub(s, 1, 19)
  if second ~= last_second[1] then
    local count = whole_seconds(second)
    if not count then
      return false
    end
    last_second[1], last_second[2], last_second[3] = second, count, format('%d', count)
  end
  local seconds = last_second[2]
  -- Below 2^33 seconds, doubles are less than a microsecond apart.
  if #s <= 19 or seconds >= 0 and seconds < 2 ^ 33 then
    return last_second[3] .. sub(s, 20)
  end
  local fraction = '0' .. sub(s, 20)
  local score = seconds + tonumber(fraction)
  return format('%.' .. (#s - 20) .. 'f', score - seconds) == fraction and format('%.17g', score)
end

local function score_time(s)
  local sign, hours, minutes, seconds, fraction = match(s, '^(%-?)(%d+):(%d+):(%d+)(.*)$')
  local score = tonumber(hours, 10) * 3600 + tonumber(minutes, 10) * 60 + tonumber(seconds, 10) + tonumber('0' .. fraction)
  return sign .. format('%.17g', score)
end
