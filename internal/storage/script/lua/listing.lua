-- A table's rows are the members of ##rows. A key that is not listed there belongs to
-- another program, and a member without its key is a row that was lost, as by eviction.

local function is_listed(t, probe)
  at = t.rows
  return call('ZSCORE', at, t.place(probe))
end

-- fail_at_row fails with a row's key columns alone, since the others may be unreadable.
local function fail_at_row(cause, t, probe, number)
  local key = {}
  for column = 1, t.width do
    key[column] = false
  end
  for _, column in ipairs(t.primary) do
    key[column] = probe[column]
  end
  fail(cause, t.slot, number, key)
end

-- read_row is t.read that fails for a lost row, and for a key that is not listed. A mere
-- read looks for the latter only if the key lacks its primary key, which relkey always
-- writes. A link table has no keys but ##rows to disagree with it.
local function read_row(t, probe, writing)
  local row, unkeyed = t.read(t, probe)
  if t.name and not row and is_listed(t, probe) then
    fail_at_row('lost', t, probe)
  elseif t.name and row and (writing or unkeyed) and not is_listed(t, probe) then
    fail_at_row('unlisted', t, probe)
  end
  return row
end

-- check_vacant fails unless a new row's primary key and its keys are free.
local function check_vacant(t, row)
  if not t.name then
    return t.read(t, row) and fail('taken', t.slot, 0, row)
  elseif is_listed(t, row) then
    read_row(t, row)
    fail('taken', t.slot, 0, row)
  elseif t.taken(t, row) then
    fail('foreign', t.slot, 0, row)
  end
end

-- is_held says whether a unique key names a row, rather than being another program's.
-- It fails if that row is lost.
local function is_held(t, key)
  local ok, holder = pcall(function()
    local probe = t.parse(call('GET', key))
    return is_listed(t, probe) and probe
  end)
  return ok and holder and read_row(t, holder)
end
