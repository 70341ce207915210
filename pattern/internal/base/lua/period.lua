-- Takes the last two arguments off ARGV: the start and the end, in Unix
-- milliseconds, of the period that the caller takes for the current one. If the
-- server's clock is outside it, the script ends here with the time. Both are
-- empty when the period does not depend on the clock.
do
  local ends, starts = table.remove(ARGV), table.remove(ARGV)
  if starts ~= '' then
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000)
    if now < tonumber(starts) or now >= tonumber(ends) then
      return {'#other-period', now}
    end
  end
end
