-- The letters of a transaction. See package outbox.

local function remove_parcel(outbox, text)
  call('ZREM', outbox, text)
end

-- post: an outbox, a parcel.
local function op_post()
  at = take()
  local text = take()
  record(remove_parcel, at, text, text)
  add_parcel(at, text)
  return UNCHANGED
end
