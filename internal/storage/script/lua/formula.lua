-- Formulas: conditions and arithmetic on a stored row. formula.go in package store describes them.
-- A value is a text, false for NULL, or true where only the client can tell. Truth is '1' or '0'.

local function scale_of(number)
  return #number - (find(number, '.', 1, true) or #number)
end

local function negated(number)
  return byte(number) == BYTE_MINUS and sub(number, 2) or '-' .. number
end

local function compare_numbers(a, b)
  if #a <= DOUBLE_DIGITS and #b <= DOUBLE_DIGITS then
    local x, y = tonumber(a), tonumber(b)
    return x < y and ORDER_LESS or x > y and ORDER_GREATER or ORDER_EQUAL
  end
  local difference = add_digits(a, negated(b), math.max(scale_of(a), scale_of(b)))
  return byte(difference) == BYTE_MINUS and ORDER_LESS or find(difference, '[1-9]') and ORDER_GREATER or ORDER_EQUAL
end

-- compare_cells orders two values of a column as a sorted index would. It returns nil if they are long.
local function compare_cells(a, b, column, sort_field)
  if a == b then
    return ORDER_EQUAL
  elseif #a > MAX_COMPARED or #b > MAX_COMPARED then
    return nil
  end
  local x, y = sort_field(column, a), sort_field(column, b)
  return x == y and ORDER_EQUAL or sorts_before(x .. '\t', y .. '\t') and ORDER_LESS or ORDER_GREATER
end

-- product_of returns false unless a double has room for all the digits, with one to spare for its rounding.
local function product_of(a, b)
  return #a + #b < DOUBLE_DIGITS and format('%.' .. (scale_of(a) + scale_of(b)) .. 'f', tonumber(a) * tonumber(b))
end

-- calculate gives its result the scale of `greatest`. It returns false beyond that range.
local function calculate(step, a, b, least, greatest)
  local x, y, scale = trim_fraction(a), trim_fraction(b), scale_of(greatest)
  if step == STEP_SUBTRACT then
    y = negated(y)
  elseif step == STEP_MULTIPLY then
    x = product_of(x, y)
    y = '0'
  end
  if not x or scale_of(x) > scale or scale_of(y) > scale then
    return false
  elseif scale > 0 then
    y = y .. (scale_of(y) == 0 and '.' or '') .. string.rep('0', scale - scale_of(y))
  end
  return add_exact(x, y, least, greatest)
end

-- combine applies a step that takes two values. Its own arguments start at i.
local function combine(step, a, b, i, column, sort_field)
  if a == true or b == true then
    return true
  elseif step == STEP_AND then
    return (a == '0' or b == '0') and '0' or a and b
  elseif step == STEP_OR then
    return (a == '1' or b == '1') and '1' or a and b
  elseif not (a and b) then
    return false
  elseif step ~= STEP_COMPARE then
    return calculate(step, a, b, ARGV[i], ARGV[i + 1]) or true
  end
  local order = column == 0 and compare_numbers(a, b) or compare_cells(a, b, column, sort_field)
  return not order or flagged(byte(ARGV[i]) - BYTE_ZERO, order) and '1' or '0'
end

-- evaluate works through the steps from i to last. Each is a head, like that of a term, and two texts.
local function evaluate(row, i, last, sort_field)
  local stack, n = {false, false, false, false}, 0
  for at_step = i, last, 3 do
    local step, high, low = byte(ARGV[at_step], 1, 3)
    local column = COLUMN_BASE * (high - BYTE_ZERO) + low - BYTE_ZERO
    if step == STEP_BOUND then
      n = n + 1
      stack[n] = combine(STEP_COMPARE, row[column], ARGV[at_step + 2], at_step + 1, 0)
    elseif step == STEP_COLUMN then
      n = n + 1
      stack[n] = row[column]
    elseif step == STEP_CONSTANT or step == STEP_NULL then
      n = n + 1
      stack[n] = step == STEP_CONSTANT and ARGV[at_step + 1]
    elseif step == STEP_IS_NULL then
      stack[n] = stack[n] == true or stack[n] and '0' or '1'
    elseif step == STEP_NOT_NULL then
      stack[n] = stack[n] or true
    elseif step == STEP_CHOOSE then
      n = n - 2
      stack[n] = stack[n] == true or stack[stack[n] == '1' and n + 1 or n + 2]
    else
      n = n - 1
      stack[n] = combine(step, stack[n], stack[n + 1], at_step + 1, column, sort_field)
    end
  end
  return stack[1]
end
