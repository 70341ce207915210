-- first_untrue looks at `count` facts in ARGV from position `first`, and returns the
-- number of the first that does not hold, or 0. A fact is a key, a field and that
-- field's value. With an empty field it says that the key does not exist.
local function first_untrue(first, count)
  for number = 1, count do
    local at = first + 3 * (number - 1)
    local key, field, value = ARGV[at], ARGV[at + 1], ARGV[at + 2]
    if field == '' and redis.call('EXISTS', key) == 1 then
      return number
    elseif field ~= '' and redis.call('HGET', key, field) ~= value then
      return number
    end
  end
  return 0
end
