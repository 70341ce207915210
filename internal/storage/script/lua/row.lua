-- Adding, changing and removing one row, with its constraints. Every change goes
-- into the journal first, as a function and arguments that main.lua calls with
-- the last two swapped.

local function record(step, subject, before, after)
  local n = journalled
  journal[n + 1], journal[n + 2], journal[n + 3], journal[n + 4], journalled = step, subject, before, after, n + 4
end

local function apply(t, old, new)
  local sync = t.sync
  if t.guard then
    t.guard(t, old, new)
  end
  record(sync, t, old, new)
  sync(t, old, new)
end

local function set_counter(key, _, text)
  if text and text ~= '0' then
    call('SET', key, text)
  else
    call('UNLINK', key)
  end
end

-- Lua holds integers exactly up to 2^53, which is a little more.
local EXACT_BELOW = 9e15

local function next_id(key)
  at = key
  local number = call('INCR', key)
  if number < EXACT_BELOW then
    record(set_counter, key, number - 1 > 0 and format('%d', number - 1), false)
    return format('%d', number)
  end
  call('DECR', key)
  record(set_counter, key, call('GET', key), false)
  call('INCR', key)
  return call('GET', key)
end

local function raise_counter(key, id)
  at = key
  local last = call('GET', key)
  if byte(id) ~= BYTE_MINUS and exceeds(id, last or '0') then
    call('SET', key, id)
    record(set_counter, key, last, false)
  end
end

local clock

local function now()
  if not clock then
    local time = call('TIME')
    clock = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
  end
  return clock
end

-- is_due also notes the deadline on the row, for sync.
local function is_due(t, row)
  at = t.expiry
  row.deadline = call('ZSCORE', at, t.identify(row))
  return row.deadline and tonumber(row.deadline) <= (batch.time or now())
end

-- fetch returns a live row. A write gives `discard`, which removes one that has
-- expired; no foreign key refers to such a row.
local function fetch(t, probe, discard)
  local row = read_row(t, probe, discard)
  if row and t.due and t.due(t, row) then
    return discard and discard(t, row, false) and nil
  end
  return row
end

-- fetch_unique passes over an entry whose row does not have the value.
local function fetch_unique(t, number, key, discard)
  at = key
  local id = call('GET', key)
  local row = id and fetch(t, t.parse(id), discard)
  return row and t.uniques[number](row) == key and row or nil
end

-- find_rival returns another live row that holds a key of `row`: the primary key
-- first, as in MySQL. It removes the expired holders that it meets.
local function find_rival(t, row, is_new)
  local rival = is_new and fetch(t, row, apply)
  for number, key_of in ipairs(t.uniques) do
    local key = not rival and key_of(row)
    if key then
      rival = fetch_unique(t, number, key, apply)
    end
  end
  return rival
end

local function admit(t, row)
  if t.fill_pending then
    t.fill_pending(row)
  end
  if t.copy then
    row[3] = t.copy(t, row)
  else
    if t.evict then
      t.evict(t, row, true)
    end
    check_vacant(t, row)
  end
  apply(t, false, row)
end

local function add_row(t, row)
  count_row(t)
  admit(t, row)
  if t.refer and not unchecked then
    t.refer(false, row)
  end
end

local function remove_row(t, row)
  count_row(t, row)
  apply(t, row, false)
  if t.release and not unchecked then
    t.release(row, false)
  end
end

local function copy_row(t, row)
  local new = {unpack(row, 1, t.span)}
  -- Even a nil would make the table grow.
  if row.deadline ~= nil or row.whole then
    new.deadline, new.whole = row.deadline, row.whole
  end
  return new
end

local function change_row(t, old, new)
  count_row(t, old)
  if t.required and not t.required(old) then
    fail_at_row('lost', t, old)
  end
  if t.identify(old) == t.identify(new) then
    if t.evict then
      t.evict(t, new, false)
    end
    apply(t, old, new)
  else
    -- This changes nothing, but a full server refuses it, and would not the removal.
    call('SET', KEYS[2], '', 'XX')
    apply(t, old, false)
    new.whole = old.whole
    admit(t, new)
  end
  if t.auto and old[t.auto] ~= new[t.auto] then
    raise_counter(t.seq, new[t.auto])
  end
  if t.refer and not unchecked then
    t.refer(old, new)
  end
  if t.release and not unchecked then
    t.release(old, new)
  end
end
