-- Working through a table in steps. A step has two bounds among its arguments:
-- `most` rows, and `room` bytes of them. The twin of step.go.

-- The guess at the size of a field that is kept with a row without being decoded.
local KEPT_FIELD_BYTES = 32

-- row_weight is about the bytes that handling a row has copied.
local function row_weight(t, row)
  local bytes = (row.original and #row.original or 0) + (row.whole and KEPT_FIELD_BYTES * #row.whole or 0)
  for column = 1, t.width do
    bytes = bytes + (row[column] and #row[column] or 0)
  end
  return bytes
end

-- take_step visits members until the rows that visit returns have filled the room. It
-- returns the last one, unless it is sure that no more follow.
local function take_step(t, members, most, room, visit)
  for _, member in ipairs(members) do
    local row = visit(member)
    room = room - (row and row_weight(t, row) or 0)
    if room < 0 then
      return member
    end
  end
  return members[tonumber(most)]
end

-- walk takes a step after a member of ##rows, or from the start if that is empty.
-- It returns a list of the member to go on after, which is '' at the end of the table.
local function walk(t, visit)
  local most, room, after = take(), tonumber(take()), take()
  at = t.rows
  local members = call('ZRANGEBYLEX', at, after == '' and '-' or '(' .. after, '+', 'LIMIT', '0', most)
  return {take_step(t, members, most, room, visit) or ''}
end
