-- quantity(text) reads a stored quantity, which is 0 when absent. It raises
-- WRONGTYPE for anything else, so call it before the first write.
local function quantity(text)
  if not text then return 0 end
  if #text > 16 or not string.match(text, '^[1-9]%d*$') then
    error({err = 'WRONGTYPE a cart holds a value that is not a quantity'})
  end
  return tonumber(text)
end
