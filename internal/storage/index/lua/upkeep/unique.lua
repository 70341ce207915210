-- Upkeep of a unique index. `was` and `is` are the keys of values.

{{define "move"}}
  if not move_unique(was, is, id) then
    fail(is_held(t, is) and 'duplicate' or 'stray', {{.Slot}}, {{.Number}}, new)
  end
{{end}}

-- move_unique returns false if another row holds the new value. It frees the old
-- one only if this row holds it: while the index is being built, it may not.
local function move_unique(was, is, id)
  if was ~= is then
    if is then
      at = is
      local holder = call('SET', is, id, 'NX', 'GET')
      if holder and holder ~= id and not lenient then
        return false
      end
    end
    if was then
      at = was
      if call('GET', was) == id then
        call('UNLINK', was)
      end
    end
  end
  return true
end
