-- Upkeep of the mirrors. `was` and `is` are the fields of a hash, and else the keys.

{{define "mirror hash"}}
  move_field({{.Key}}, was, is, {{.Member}})
{{end}}

{{define "mirror set"}}
  move_set(was, is, {{.Member}})
{{end}}

{{define "mirror zset"}}
  move_scored(was, is,
    is and ({{.Score .Value}} or not lenient and fail('score', {{.Slot}}, {{.Number}}, new)), {{.Member}})
{{end}}

-- move_field frees the old field only if this row holds it. In the undo of a duplicate, another does.
local function move_field(key, was, is, member)
  at = key
  if is then
    call('HSET', key, is, member)
  end
  if was and was ~= is and call('HMGET', key, was)[1] == member then
    call('HDEL', key, was)
  end
end

local function move_scored(was, is, score, member)
  if score then
    at = is
    call('ZADD', is, score, member)
  end
  if was and was ~= is then
    at = was
    call('ZREM', was, member)
  end
end
