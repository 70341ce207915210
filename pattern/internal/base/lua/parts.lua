-- each_part serves the callers that share this call (see conn.KeyBatcher). It gives
-- run the number of each part, from 1. run returns width integers, one or three, or
-- fails before it changes anything. An array for each part would cost Redis more.
local function each_part(parts, width, run)
  if parts == 1 then return {run(1)} end
  local replies, n = {}, 0
  for part = 1, parts do
    local done, a, b, c = pcall(run, part)
    if done then
      replies[n + 1] = a
      if b then replies[n + 2], replies[n + 3] = b, c end
    else
      for i = 1, width do replies[n + i] = false end
    end
    n = n + width
  end
  return replies
end
