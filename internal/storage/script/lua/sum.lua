-- Addition to a stored number. Lua's numbers are doubles, so anything that may
-- pass 2^53 is added digit by digit. Each adder returns false beyond the range that it is given.

-- exceeds compares the sizes of two numbers that have the same sign and scale.
local function exceeds(a, b)
  return #a > #b or #a == #b and a > b
end

local function is_less(a, b)
  local negative = byte(a) == BYTE_MINUS
  if negative ~= (byte(b) == BYTE_MINUS) then
    return negative
  elseif negative then
    return exceeds(a, b)
  end
  return exceeds(b, a)
end

local function add_digits(a, b, scale)
  local signs, digits = {}, {}
  for i, s in ipairs({a, b}) do
    local sign, whole, fraction = match(s, '^(%-?)0*(%d*)%.?(%d*)$')
    signs[i], digits[i] = sign, whole .. fraction .. string.rep('0', scale - #fraction)
  end
  local big = exceeds(digits[2], digits[1]) and 2 or 1
  local x, y, direction = digits[big], digits[3 - big], signs[1] == signs[2] and 1 or -1
  local sum, carry = '', 0
  for i = 1, #x do
    local digit = byte(x, -i) - BYTE_ZERO + direction * (i <= #y and byte(y, -i) - BYTE_ZERO or 0) + carry
    carry = digit > 9 and 1 or digit < 0 and -1 or 0
    sum = (digit - 10 * carry) .. sum
  end
  sum = carry .. sum
  local whole = match(sub(sum, 1, #sum - scale), '^0*(%d+)$')
  return (find(sum, '[1-9]') and signs[big] or '') .. whole .. (scale > 0 and '.' .. sub(sum, -scale) or '')
end

local function add_exact(a, b, least, greatest)
  local point = find(b, '.', 1, true)
  local number = not point and #a < 16 and #b < 16 and tonumber(a) + b
  if number then
    -- The embedded engine's tonumber takes no integer beyond 64 bits, and its arithmetic does.
    return number >= least + 0 and number <= greatest + 0 and format('%d', number)
  end
  local sum = add_digits(a, b, point and #b - point or 0)
  return not is_less(sum, least) and not is_less(greatest, sum) and sum
end

local SINGLE_BITS = 24
local SINGLE_LEAST_EXPONENT = -149

local function round_single(number)
  local _, exponent = math.frexp(number)
  local unit = 2 ^ math.max(exponent - SINGLE_BITS, SINGLE_LEAST_EXPONENT)
  local units = math.floor(number / unit)
  local rest = number / unit - units
  return (units + ((rest > 0.5 or rest == 0.5 and units % 2 == 1) and 1 or 0)) * unit
end

local function add_rounded(a, b, least, greatest, round)
  local sum = round(to_float(a)) + to_float(b)
  if not (sum >= to_float(least) and sum <= to_float(greatest)) then
    return false
  end
  sum = round(sum)
  if sum == math.floor(sum) and math.abs(sum) < 1e7 then
    return format('%d', sum)
  end
  for digits = 1, 17 do
    local text = format('%.' .. digits .. 'g', sum)
    if round(to_float(text)) == sum then
      return (gsub(text, 'e%+?(%-?)0*', 'e%1'))
    end
  end
end

local function add_single(a, b, least, greatest)
  return add_rounded(a, b, least, greatest, round_single)
end

local function add_double(a, b, least, greatest)
  return add_rounded(a, b, least, greatest, to_float)
end
