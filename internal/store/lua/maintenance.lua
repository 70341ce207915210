-- Operations that work through a table in batches. Each can be repeated.

-- sweep: most. It removes expired rows and returns how many.
local function op_sweep(t)
  at = t.expiry
  local ids = call('ZRANGEBYSCORE', at, '-inf', format('%d', now()), 'LIMIT', '0', take())
  for _, id in ipairs(ids) do
    fetch(t, t.parse(id), apply)
    call('ZREM', t.expiry, id)
  end
  return #ids
end

-- walk calls visit for a batch of rows after a member of ##rows, or from the start
-- if that is empty. It returns the last member, or '' at the end of the table.
local function walk(t, visit)
  local after, most = take(), take()
  at = t.rows
  local members = call('ZRANGEBYLEX', at, after == '' and '-' or '(' .. after, '+', 'LIMIT', '0', most)
  for _, member in ipairs(members) do
    visit(member)
  end
  return members[tonumber(most)] or ''
end

-- index: after, most. In its script, sync keeps only the index being built. Entries
-- that it adds are right even if it then fails, so they stay out of the journal.
local function op_index(t)
  return walk(t, function(member)
    local row = fetch(t, t.unplace(member), apply)
    if row then
      if t.evict then
        t.evict(t, row, false)
      end
      t.sync(t, false, row)
    end
  end)
end

-- ride: after, most. It gives each row its riders' values.
local function op_ride(t)
  return walk(t, function(member)
    local old = fetch(t, t.unplace(member), apply)
    if old then
      local new = copy_row(t, old)
      t.ride(new)
      apply(t, old, new)
    end
  end)
end

-- erase removes what it can of a row: damage must not keep a table from being dropped.
local function erase(t, member)
  local _, row = pcall(function() return t.read(t, t.unplace(member)) end)
  if type(row) == 'table' and not row.err then
    call, lenient = redis.pcall, true
    pcall(t.sync, t, row, false)
    call, lenient = redis.call, false
  end
end

-- unindex: after, most. In its script, sync keeps only the index being dropped.
local function op_unindex(t)
  return walk(t, function(member) erase(t, member) end)
end

-- purge: after, most. It removes rows without regard to foreign keys.
local function op_purge(t)
  return walk(t, function(member)
    erase(t, member)
    call('ZREM', t.rows, member)
  end)
end

-- unlink: key
local function op_unlink()
  return call('UNLINK', take())
end

-- raise: id. It lifts the id counter.
local function op_raise(t)
  raise_counter(t.seq, take())
  return 2
end
