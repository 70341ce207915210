-- advance: key, holder, from, to, stale, exact. It ends a follower's batch. Nothing
-- can fail after its one write, which therefore needs no place in the journal.
local function op_advance(t)
  at = take()
  local state = call('HMGET', at, 'holder', 'position')
  if state[1] ~= take() or state[2] ~= take() then
    fail('overtaken', t.slot)
  end
  local position = take()
  local stale = take()
  for i = 1, take() == 'true' and done - 1 or 0 do
    if replies[i] == MISSING or replies[i] == UNMATCHED then
      fail('astray', t.slot)
    end
  end
  call('HSET', at, 'position', position, 'stale', stale)
  return UNCHANGED
end
