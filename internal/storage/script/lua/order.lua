-- Encoding of values in the members of sorted indexes, and back. The twin of
-- keys.AppendField, which gives the reasons. The caller adds the closing tab.

local function complement(digits)
  return (gsub(digits, '%d', function(digit) return char(BYTE_ZERO + BYTE_NINE - byte(digit)) end))
end

local function order_number(s)
  local whole = (find(s, '.', 1, true) or #s + 1) - 1
  if byte(s) ~= BYTE_MINUS then
    return (whole <= 25 and char(BEFORE_LOWER_A + whole) or 'z' .. whole) .. s
  end
  whole = whole - 1
  return (whole <= 25 and char(AFTER_UPPER_Z - whole) or 'A' .. (99 - whole)) .. complement(sub(s, 2)) .. '~'
end

local function order_integer(s)
  return byte(s) ~= BYTE_MINUS and char(BEFORE_LOWER_A + #s) .. s or order_number(s)
end

local function order_float(s)
  local number, head = to_float(s), 'N'
  if number ~= 0 then
    local mantissa, exponent = match(format('%.16e', math.abs(number)), '^(.*)e%+?(.*)$')
    exponent = tonumber(exponent, 10)
    head = number > 0 and 'P' .. (500 + exponent) .. mantissa or 'M' .. (500 - exponent) .. complement(mantissa)
  end
  return head .. ' ' .. float_text(s)
end

local function order_time(s)
  s = trim_fraction(s)
  local sign, digits = match(gsub(s, ':', '') .. '', '^(%-?)0*(.*)$')
  return order_number(sign .. (find(digits, '^%d') and '' or '0') .. digits) .. ' ' .. s
end

local function order_text(s)
  meter.work = meter.work + #s / SEARCHED_PER_WORK
  if not find(s, '%c') then
    return s
  end
  return replace(s, '%c', function(c) return c ~= '\127' and '\31' .. char(byte(c) + CONTROL_OFFSET) end)
end

local function order_padded(s)
  meter.work = meter.work + #s / SEARCHED_PER_WORK
  if not find(s, '%c') then
    return s
  end
  return replace(s, '([^ %c]*)( *)(%c?)', function(word, spaces, c)
    return c ~= '' and c ~= '\127' and word .. string.rep('\2', #spaces) .. '\1' .. char(byte(c) + CONTROL_OFFSET)
  end)
end

local function last_field(member)
  return match(member, '^.*\t(.*)\t$') or sub(member, 1, -2)
end

local function number_of(field)
  local head = byte(field)
  local digits = sub(field, (head == BYTE_LOWER_Z or head == BYTE_UPPER_A) and 4 or 2)
  return head > BYTE_UPPER_Z and digits or '-' .. complement(sub(digits, 1, -2))
end

local function suffix_of(field)
  return match(field, ' (.*)$')
end

local function text_of(field)
  return replace(replace(field, '\2', ' '), '[\1\31](.)', function(c) return char(byte(c) - CONTROL_OFFSET) end)
end

-- last_with returns the last member of a sorted index that starts with whole fields.
local function last_with(key, prefix)
  at = key
  return call('ZREVRANGEBYLEX', key, '(' .. sub(prefix, 1, -2) .. '\n', '[' .. prefix, 'LIMIT', '0', '1')[1]
end
