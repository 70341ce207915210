-- Upkeep of a sorted index, and of the list of rows. `was` and `is` are members.

{{define "move"}}
  move_member({{.Key}}, was, is)
{{end}}

local function move_member(key, was, is)
  if was ~= is then
    at = key
    if is then
      call('ZADD', key, '0', is)
    end
    if was then
      call('ZREM', key, was)
    end
  end
end
