-- compare orders two integers that are in Redis's decimal form, and returns
-- -1, 0 or 1. As numbers they would be rounded above 2^53.
local function compare(a, b)
  if a == b then return 0 end
  local a_negative, b_negative = a:byte(1) == 45, b:byte(1) == 45
  if a_negative ~= b_negative then return a_negative and -1 or 1 end
  local nearer_zero = #a < #b or (#a == #b and a < b)
  return nearer_zero ~= a_negative and -1 or 1
end
