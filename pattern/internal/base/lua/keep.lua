-- include: clock

-- is_past says whether a period is no longer kept. Its deadline comes from base.KeepUntil.
local function is_past(deadline)
  return deadline ~= '' and tonumber(deadline) <= now_ms()
end
