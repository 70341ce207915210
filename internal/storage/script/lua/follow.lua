-- Foreign key actions on the children of a row.

local function adopt_key(t, link, row)
  local new = copy_row(t, row)
  for i, column in ipairs(link.columns) do
    new[column] = link.action == 'cascade' and link.values[i]
    if not new[column] and link.required[i] then
      fail('null', t.slot, column)
    end
    local most = link.lengths[i]
    if new[column] and most > 0 and select(2, gsub(new[column], '[^\128-\191]', '')) > most then
      fail('range', t.slot, column)
    end
  end
  return new
end

-- follow takes one child at a time from the index, since dealing with it may
-- remove or change others.
local function follow(link, parent)
  depth = depth + 1
  local probe = link.next_child()
  while probe do
    if depth > MAX_DEPTH then
      fail('depth', link.parent, link.number)
    end
    local t = opened[link.slot] or open(link.slot)
    local row = read_row(t, probe, true)
    if not row or link.reference_of(row) ~= link.reference then
      fail('dangling', link.parent, link.number)
    elseif t.due and t.due(t, row) then
      apply(t, row, false)
    elseif link.action == '' then
      fail('restrict', link.parent, link.number, parent)
    elseif link.action == 'cascade' and not link.values then
      remove_row(t, row)
    else
      change_row(t, row, adopt_key(t, link, row))
    end
    probe = link.next_child()
  end
  depth = depth - 1
end
