-- The operation that reads one row. The twin of readScripted in fetch.go.

-- take_dangling takes a target that gave no row, and says whether it is a unique key that
-- leads nowhere. An expired row still has its keys.
local function take_dangling(t)
  local number = tonumber(take())
  if number == 0 then
    take_probe(t)
    return false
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

-- read: target. It returns the row, MISSING, REPLY_GONE or REPLY_UNREAD.
local function op_read(t, flags)
  local bounded = flagged(flags, FLAG_BOUNDED)
  if bounded and batch.read > FETCH_BYTES then
    skip_target(t)
    return REPLY_UNREAD
  end
  local target = cursor
  local row = take_target(t)
  if not row then
    cursor = target
    return take_dangling(t) and REPLY_GONE or MISSING
  end
  for column = 1, bounded and t.width or 0 do
    batch.read = batch.read + #(row[column] or '')
  end
  return row
end
