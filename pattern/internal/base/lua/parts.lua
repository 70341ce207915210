-- each_part serves the callers that share this call (see conn.KeyJoiner). It gives
-- run the number of each part, from 1, and returns the replies. run must fail before
-- it changes anything, or not at all.
local function each_part(parts, run)
  if parts == 1 then return {run(1)} end
  local replies = {}
  for part = 1, parts do
    local done, reply = pcall(run, part)
    replies[part] = done and reply
  end
  return replies
end
