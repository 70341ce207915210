-- Upkeep of a geo index. `was` and `is` are points, as stored.

{{define "move"}}
  move_point({{.Key}}, was, is, id)
{{end}}

local function move_point(key, was, is, id)
  at = key
  if is then
    -- A point on the eastern or northern edge would get a score that no search finds.
    local x, y = match(is, '%((%S+) (%S+)%)')
    local EAST, NORTH = 179.999999, 85.051128
    x = to_float(x) > EAST and format('%.6f', EAST) or x
    y = to_float(y) > NORTH and format('%.6f', NORTH) or y
    call('GEOADD', key, x, y, id)
  elseif was then
    call('ZREM', key, id)
  end
end
