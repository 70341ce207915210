-- The operation that reads one row. The twin of readScripted in fetch.go.

local bytes_read = 0

-- take_gone takes a target that gave no row, and says whether that is because a key has
-- gone. An expired row still has its keys.
local function take_gone(t)
  local number = tonumber(take())
  if number == 0 then
    local probe = take_probe(t)
    -- A link table has no row keys, and its probe may lack the copy number.
    return not t.pair and is_listed(t, probe) and not t.read(t, probe)
  end
  local id = call('GET', take())
  local row = id and t.read(t, t.parse(id))
  -- In the columns layout, the key of the unique value may be the one that has gone.
  return id and not (row and t.uniques[number](row))
end

local function skip_target(t)
  local words = take() == '0' and #t.primary or 1
  cursor = cursor + words
end

-- read: target. It returns the row; 0 if there is none; or -1 if the row is listed and
-- its key has gone. With flag 4, it returns -2 unread once the batch has read enough.
local function op_read(t, flags)
  local bounded = flagged(flags, 4)
  if done == 1 then
    bytes_read = 0
  elseif bounded and bytes_read > FETCH_BYTES then
    skip_target(t)
    return -2
  end
  local target = cursor
  local row = take_target(t)
  if not row then
    cursor = target
    return take_gone(t) and -1 or 0
  end
  for column = 1, bounded and t.width or 0 do
    bytes_read = bytes_read + #(row[column] or '')
  end
  return row
end
