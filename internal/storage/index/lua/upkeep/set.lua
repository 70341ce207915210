-- Upkeep of a set index. `was` and `is` are the keys of sets.

{{define "move"}}
  {{if .ElementKey}}
  move_elements(move_set, was, is, id, function(element) return {{.ElementKey}} end)
  {{else}}
  move_set({{with .CopyLeft}}was and not {{.}} and {{end}}was, is, {{.Member}})
  {{end}}
{{end}}

local function move_set(was, is, member)
  if was ~= is then
    if is then
      at = is
      call('SADD', is, member)
    end
    if was then
      at = was
      call('SREM', was, member)
    end
  end
end

-- move_elements is for a list column, where `was` and `is` are the lists.
local function move_elements(move, was, is, id, key_of)
  local kept = {}
  for _, element in ipairs(is and cjson.decode(is) or {}) do
    local key = key_of(element)
    kept[key] = true
    meter.work = meter.work + ELEMENT_WORK
    move(false, key, id)
  end
  for _, element in ipairs(was and cjson.decode(was) or {}) do
    local key = key_of(element)
    meter.work = meter.work + (kept[key] and 1 or ELEMENT_WORK)
    move(not kept[key] and key, false, id)
  end
end
