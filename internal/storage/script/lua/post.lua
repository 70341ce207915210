-- The messages of a transaction. See package outbox.

local function remove_batch(outbox, text)
  call('ZREM', outbox, text)
end

-- post: an outbox, a batch.
local function op_post()
  at = take()
  local text = take()
  record(remove_batch, at, text, text)
  add_batch(at, text)
  return UNCHANGED
end
