-- Scores of values, or false for one that would share its score with a
-- neighbour. The twin of keys.Score.

local function score_number(s)
  return (#s < 16 or format('%.' .. #(match(s, '%.(.*)') or '') .. 'f', to_float(s)) == s) and s
end

local function score_date(s)
  local year, month, day = tonumber(sub(s, 1, 4)), tonumber(sub(s, 6, 7)), tonumber(sub(s, 9, 10))
  if month == 0 or day == 0 then
    return false
  end
  -- Years count from March, so that the leap day comes last.
  if month < 3 then
    year, month = year - 1, month + 12
  end
  local floor = math.floor
  local days = year * 365 + floor(year / 4) - floor(year / 100) + floor(year / 400) + floor((153 * month - 457) / 5) + day - 719469
  local seconds = days * 86400
  if #s > 10 then
    seconds = seconds + sub(s, 12, 13) * 3600 + sub(s, 15, 16) * 60 + sub(s, 18, 19)
  end
  if #s <= 19 then
    return format('%d', seconds)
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
