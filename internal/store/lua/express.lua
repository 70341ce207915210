-- The express lane for a call that only inserts into one table. It takes the rows
-- of all batches together, so that each sorted set gets one ZADD and all strings
-- one MSET. It judges nothing: at any obstacle it leaves the keys as they were,
-- and the rest of the script takes the same arguments one row at a time.

local function express()
  -- `fresh` lists the keys that must not exist yet; `texts` and `members` hold pairs.
  local fresh, texts, members, starts, known, listed = {}, {}, {}, {}, {}, {}
  local zsets = { {{range .Ordered}}{}, {{end}} }
  local freshes, strings, links, rows, r = 0, 0, 0, 0, {}
  {{range .Counters}}
  local before{{.Column}}, last{{.Column}}, numbers{{.Column}} = nil, 0, {}
  {{end}}

  local function load(start)
    local mask = ARGV[start]
    for column = 1, {{.Width}} do
      r[column] = ARGV[start + column]
    end
    for column = 1, #mask do
      if byte(mask, column) == 48 then
        r[column] = false
      end
    end
  end

  local function claim(key, text)
    if known[key] then
      error('taken')
    end
    freshes = freshes + 1
    known[key], fresh[freshes] = true, key
    if text then
      strings = strings + 2
      texts[strings - 1], texts[strings] = key, text
    end
  end

  local function plan_row(position, flags)
    local generated
    rows = rows + 1
    starts[rows] = position
    load(position)
    {{range .Counters}}
    if r[{{.Column}}] then
      last{{.Column}} = math.max(last{{.Column}}, to_float(r[{{.Column}}]))
    else
      last{{.Column}} = last{{.Column}} + 1
      r[{{.Column}}] = format('%d', last{{.Column}})
      {{if .Auto}}generated = r[{{.Column}}]{{end}}
    end
    numbers{{.Column}}[rows] = r[{{.Column}}]
    assert(last{{.Column}} <= {{.Greatest}})
    {{end}}
    local id, place, n = {{.ID "r"}}, {{.Place "r"}}, 2 * rows
    listed[n - 1], listed[n] = '0', place
    {{if eq .Layout "link"}}
    assert(not known[place] and not call('ZSCORE', {{.Rows}}, place))
    known[place] = true
    {{end}}
    {{range .Bodies "r"}}
    claim({{.Key}}, {{.Text}})
    {{end}}
    {{range .Unordered}}
    local key = {{.Entry "r"}}
    {{if eq .Kind "unique"}}
    if key then
      claim(key, id)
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
      list[n - 1] = {{if eq .Kind "sorted"}}'0'{{else}}assert({{.Score "entry"}}){{end}}
      list[n] = {{if eq .Kind "sorted"}}entry{{else}}id{{end}}
    end
    {{end}}
    {{range .Parents}}
    assert(flags % 2 == 1 or not ({{.Given "r"}}) or {{.ParentExists "r"}})
    {{end}}
    return flags % 4 >= 2 and {3, generated or false, {unpack(r)}} or generated or 3, generated and 1 or 0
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
    {{range .Counters}}
    before{{.Column}} = call('GET', {{.Key}})
    last{{.Column}} = tonumber(before{{.Column}} or '0') + 0
    {{end}}
    local position = 2
    while position < #ARGV do
      local stop, answers, done = position + ARGV[position], {}, 0
      position = position + 1
      while position < stop do
        local answer, extra = plan_row(position + 1, byte(ARGV[position], 3) - 48)
        done = done + 1
        answers[done] = answer
        position = position + {{.Width}} + 2 + extra
      end
      results[#results + 1] = answers
    end
    assert(rows <= MAX_ROWS and each_part(fresh, 'EXISTS') == 0)

    -- If the first write fails there is nothing to undo, and an undo would get the
    -- rest of the script past a full server's limit.
    call('ZADD', {{.Rows}}, '0', listed[2])
    written = true
    if rows > 1 then
      each_part(listed, 'ZADD', {{.Rows}})
    end
    {{range $i, $_ := .Ordered}}
    each_part(zsets[{{$i}} + 1], 'ZADD', {{.Key}})
    {{end}}
    for i = 2, links, 2 do
      call('SADD', members[i - 1], members[i])
    end
    each_part(texts, 'MSET')
    {{if eq .Layout "hash"}}
    local fields, words = {{.FieldNames}}, {}
    for row = 1, rows do
      local count = 0
      if rows > 1 then
        load(starts[row])
        {{range .Counters}}
        r[{{.Column}}] = numbers{{.Column}}[row]
        {{end}}
      end
      for column = 1, {{.Width}} do
        if r[column] then
          count = count + 2
          words[count - 1], words[count] = fields[column], r[column]
        end
      end
      call('HSET', {{.RowKey "r"}}, unpack(words, 1, count))
    end
    {{end}}
    {{range .Counters}}
    if last{{.Column}} > tonumber(before{{.Column}} or '0') then
      call('SET', {{.Key}}, format('%d', last{{.Column}}))
    end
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
