-- The express lane for a call that only inserts into one table. It takes the rows
-- of all batches together, so that each sorted set gets one ZADD and all strings
-- one MSET. It judges nothing: at any obstacle it leaves the keys as they were,
-- and the rest of the script takes the same arguments one row at a time.

local function express()
  -- `fresh` lists the keys that must not exist yet, and `known` those that two rows
  -- might share. `texts` and `members` hold pairs, and `starts` each row's place.
  local fresh, known, texts, members, starts, listed = {}, {}, {}, {}, {}, {}
  local zsets = { {{range .Ordered}}{}, {{end}} }
  local freshes, strings, links, rows, r = 0, 0, 0, 0, {}
  {{with .Counter}}
  local before, last
  {{end}}

  local function load(start)
    {{.Cells "r"}} = unpack(ARGV, start + 1, start + {{.Width}})
    local mask = ARGV[start]
    for column = 1, #mask do
      if byte(mask, column) == 48 then
        r[column] = false
      end
    end
  end

  -- plan returns a row's reply, and where the next operation starts.
  local function plan(start, flags)
    local generated
    load(start)
    {{with .Counter}}
    if r[{{.Column}}] then
      local id = to_float(r[{{.Column}}])
      assert(id <= before or id > last)
      last = math.max(last, id)
    else
      last = last + 1
      generated = format('%d', last)
      r[{{.Column}}] = generated
    end
    {{end}}
    local id, place, n = {{.ID "r"}}, {{.Place "r"}}, 2 * rows + 2
    if {{if .GeneratedKey}}not generated{{else}}true{{end}} then
      assert(not known[place] {{if eq .Layout "link"}}and not call('ZSCORE', {{.Rows}}, place){{end}})
      known[place] = true
    end
    rows, listed[n - 1], listed[n], starts[n - 1], starts[n] = rows + 1, '0', place, start, generated or false
    {{range .Bodies "r"}}
    local key, text = {{.Key}}, {{.Text}}
    freshes = freshes + 1
    fresh[freshes] = key
    if text then
      strings = strings + 2
      texts[strings - 1], texts[strings] = key, text
    end
    {{end}}
    {{range .Unordered}}
    local key = {{.Entry "r"}}
    {{if eq .Kind "unique"}}
    if key then
      assert(not known[key])
      freshes, strings = freshes + 1, strings + 2
      known[key], fresh[freshes], texts[strings - 1], texts[strings] = true, key, key, id
    end
    {{else}}
    links = links + 2
    members[links - 1], members[links] = key, {{.Member}}
    {{end}}
    {{end}}
    {{range $i, $_ := .Ordered}}
    local list, entry = zsets[{{$i}} + 1], {{.Entry "r"}}
    if entry then
      n = #list + 2
      list[n - 1], list[n] = {{if eq .Kind "sorted"}}'0', entry{{else}}{{.Score "entry"}} or error('score'), {{.Member}}{{end}}
    end
    {{end}}
    {{range .Parents}}
    assert(flags % 2 == 1 or not ({{.Given "r"}}) or {{.ParentExists "r"}})
    {{end}}
    local id = {{if .Auto}}generated{{else}}nil{{end}}
    return flags % 4 >= 2 and {3, id or false, unpack(r)} or id or 3, start + {{.Width}} + (id and 2 or 1)
  end

  -- unpack fails near 8,000 values.
  local function each_part(list, command, key)
    local total = 0
    for from = 1, #list, 4000 do
      local to = math.min(from + 3999, #list)
      local answer = key and call(command, key, unpack(list, from, to)) or call(command, unpack(list, from, to))
      total = total + (tonumber(answer) or 0)
    end
    return total
  end

  local results, written = {}, false
  local ok = pcall(function()
    assert(call('HGET', KEYS[1], {{.Revision}}) == ARGV[1])
    {{with .Counter}}
    before = tonumber(call('GET', {{.Key}}) or '0') + 0
    last = before
    {{end}}
    local position, size, answer = 2, #ARGV, nil
    {{if .Advances}}
    -- A follower's batch comes alone, and ends with the seven arguments of op_advance.
    local state = ARGV[2] + 2 == size and call('HMGET', ARGV[size - 5], 'holder', 'position')
    assert(state[1] == ARGV[size - 4] and state[2] == ARGV[size - 3])
    size = size - 7
    {{end}}
    while position < size do
      local stop, answers = {{if .Advances}}size{{else}}position + ARGV[position]{{end}}, nil
      answer, position = plan(position + 2, byte(ARGV[position + 1], 3) - 48)
      while position < stop do
        answers = answers or {answer}
        answer, position = plan(position + 1, byte(ARGV[position], 3) - 48)
        answers[#answers + 1] = answer
      end
      results[#results + 1] = answers or answer
    end
    assert(rows <= MAX_ROWS {{with .Counter}}and last <= {{.Greatest}}{{end}} and each_part(fresh, 'EXISTS') == 0)

    -- If the first write fails there is nothing to undo, and an undo would get the
    -- rest of the script past a full server's limit. Later parts of it cannot fail.
    each_part(listed, 'ZADD', {{.Rows}})
    written = true
    {{range $i, $_ := .Ordered}}
    each_part(zsets[{{$i}} + 1], 'ZADD', {{.Key}})
    {{end}}
    for i = 2, links, 2 do
      call('SADD', members[i - 1], members[i])
    end
    each_part(texts, 'MSET')
    {{if eq .Layout "hash"}}
    local fields, words = {{.FieldNames}}, {}
    for n = 2, 2 * rows, 2 do
      load(starts[n - 1])
      {{with .Counter}}
      r[{{.Column}}] = starts[n] or r[{{.Column}}]
      {{end}}
      if {{.AllGiven "r"}} then
        call('HSET', {{.RowKey "r"}}, {{.FieldPairs "r"}})
      else
        local count = 0
        for column = 1, {{.Width}} do
          if r[column] then
            count = count + 2
            words[count - 1], words[count] = fields[column], r[column]
          end
        end
        call('HSET', {{.RowKey "r"}}, unpack(words, 1, count))
      end
    end
    {{end}}
    {{with .Counter}}
    if last > before then
      call('SET', {{.Key}}, format('%d', last))
    end
    {{end}}
    {{if .Advances}}
    results[1] = rows > 1 and results[1] or {results[1]}
    results[1][rows + 1] = 2
    call('HSET', ARGV[size + 2], 'position', ARGV[size + 5], 'stale', ARGV[size + 6])
    {{end}}
  end)
  if ok or not written then
    return ok and results
  end
  for key, list in pairs({[{{.Rows}}] = listed, {{range $i, $_ := .Ordered}}[{{.Key}}] = zsets[{{$i}} + 1], {{end}} }) do
    for i = 2, #list, 2 do
      redis.pcall('ZREM', key, list[i])
    end
  end
  for i = 2, links, 2 do
    redis.pcall('SREM', members[i - 1], members[i])
  end
  each_part(fresh, 'UNLINK')
end

local expressed = express()
if expressed then
  return expressed
end
