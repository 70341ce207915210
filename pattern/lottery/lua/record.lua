-- A draw is recorded in a hash: the field "0:NAME" holds "WINNERS ENTRANTS MS",
-- and the fields "1:NAME" onwards hold the winners.
-- recorded(key, name) returns {summary, winner, ...}, or false.
local function recorded(key, name)
  local summary = redis.call('HGET', key, '0:' .. name)
  if not summary then return false end
  local record = {summary}
  for place = 1, tonumber(string.match(summary, '^%d+') or '0') do
    local winner = redis.call('HGET', key, place .. ':' .. name)
    if not winner then break end
    record[place + 1] = winner
  end
  return record
end
