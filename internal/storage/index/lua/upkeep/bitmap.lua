-- Upkeep of a bitmap index. `was` and `is` name bitmaps, each by the sorted set that lists its chunks.

{{define "move"}}
  {{$move := "move_bit"}}
  {{if .Dropping}}{{$move = "drop_bit"}}{{end}}
  {{if .ElementKey}}
  move_elements({{$move}}, was, is, id, function(element) return {{.ElementKey}} end)
  {{else}}
  {{$move}}({{with .CopyLeft}}was and not {{.}} and {{end}}was, is, {{.Member}})
  {{end}}
{{end}}

-- split_id returns an id's chunk and its offset there. The twin of keys.BitOf.
local function split_id(id)
  local OFFSET_DIGITS, CHUNK_BITS = 4, 10000
  local negative = byte(id) == BYTE_MINUS
  local digits = negative and sub(id, 2) or id
  local chunk = #digits > OFFSET_DIGITS and tonumber(sub(digits, 1, -OFFSET_DIGITS - 1)) or 0
  local offset = tonumber(sub(digits, -OFFSET_DIGITS), 10)
  if negative and offset > 0 then
    return format('%d', -chunk - 1), format('%d', CHUNK_BITS - offset)
  end
  return format('%d', negative and -chunk or chunk), format('%d', offset)
end

-- clear_bit removes a chunk with its last bit. With `whole` it does so at once, which
-- unlike SETBIT works as the first write on a full server.
local function clear_bit(list, chunk, offset, whole)
  local key = list .. ':' .. chunk
  at = key
  local bit = call('GETBIT', key, offset)
  if bit == 1 and not whole then
    call('SETBIT', key, offset, '0')
  end
  -- While `lenient` is set, a key of another type answers with an error's table.
  if type(bit) == 'number' and (whole or call('BITCOUNT', key) == 0) then
    call('UNLINK', key)
    at = list
    call('ZREM', list, chunk)
  end
end

local function move_bit(was, is, id, whole)
  if was ~= is and (was or is) then
    local chunk, offset = split_id(id)
    if is then
      at = is .. ':' .. chunk
      call('SETBIT', at, offset, '1')
      at = is
      call('ZADD', is, chunk, chunk)
    end
    if was then
      clear_bit(was, chunk, offset, whole)
    end
  end
end

-- drop_bit is move_bit for an index that is being dropped.
local function drop_bit(was, is, id)
  move_bit(was, is, id, true)
end
