-- The express lane for a call that only inserts into one table. It takes the rows
-- of all batches together, so that each sorted set gets one ZADD and all strings
-- one MSET. It reports no errors: at any obstacle it leaves the keys as they were,
-- and the rest of the script takes the same arguments one row at a time.

local function express()
  -- `fresh` lists the keys that must not exist yet, and `known` those that two rows
  -- might share. `texts` and `members` hold pairs. `starts` has the place of each of the `hashes`.
  local fresh, known, texts, members = new_list(), {}, {}, {}
  local hashes, starts, listed, places, log = new_list(), new_list(), new_list(), new_list(), nil
  local zsets = { {{range .Ordered}}new_list(), {{end}} }
  local freshes, strings, links, rows, r = 0, 0, 0, 0, new_list()
  {{with .Counter}}
  local ids, before, last = {}, nil, nil
  {{end}}

  local function load(start)
    {{.Cells "r"}} = unpack(ARGV, start + 1, start + {{.Width}})
    local mask = ARGV[start]
    {{range .Fields}}{{if or .Nullable .Counts}}
    if #mask >= {{.Column}} and byte(mask, {{.Column}}) == BYTE_ZERO then
      r[{{.Column}}] = false
    end
    {{end}}{{end}}
  end

  -- plan returns a row's reply, and where the next operation starts.
  local function plan(start, flags)
    local generated
    {{if .Metered}}
    assert(meter.work <= MAX_WORK)
    {{end}}
    load(start)
    {{with .Counter}}
    if r[{{.Column}}] then
      local id = to_float(r[{{.Column}}])
      assert(id <= before or id > last)
      last = math.max(last, id)
    else
      last = last + 1
      generated = format('%d', last)
      r[{{.Column}}], ids[start] = generated, generated
    end
    {{end}}
    local id, place, n = {{.ID "r"}}, {{.Place "r"}}, 2 * rows + 2
    if {{if .GeneratedKey}}not generated{{else}}true{{end}} then
      known[place] = not known[place] or error('taken')
    end
    listed[n - 1], listed[n], rows = '0', place, rows + 1
    places[rows] = place
    {{if .Log}}
    log.changes[rows] = 'i' .. ({{.PackShort "r"}} or pack_cells(r, {{.Width}}))
    {{end}}
    {{range .Bodies "r"}}
    local key, text = {{.Key}}, {{.Text}}
    freshes = freshes + 1
    fresh[freshes] = key
    {{if eq $.Layout "hash"}}
    hashes[rows], starts[rows] = key, start
    {{else}}
    if text then
      strings = strings + 2
      texts[strings - 1], texts[strings] = key, text
    end
    {{end}}
    {{end}}
    {{range .Unordered}}
    local key = {{.Entry "r"}}
    {{if eq .Kind "unique"}}
    if key then
      freshes, strings = freshes + 1, strings + 2
      known[key], fresh[freshes], texts[strings - 1], texts[strings] = not known[key] or error('taken'), key, key, id
    end
    {{else}}
    links = links + 2
    members[links - 1], members[links] = key, {{.Member}}
    {{end}}
    {{end}}
    {{range $i, $_ := .Ordered}}
    local list, entry = zsets[{{$i}} + 1], {{.EntryAt "r" "place"}}
    if entry then
      n = #list + 2
      list[n - 1], list[n] =
        {{if eq .Kind "sorted"}}'0', entry{{else}}{{.Score "entry"}} or error('score'), {{.Member}}{{end}}
    end
    {{end}}
    {{range .Parents}}
    assert(flags % (2 * FLAG_UNCHECKED) >= FLAG_UNCHECKED or not ({{.Given "r"}}) or {{.ParentExists "r"}})
    {{end}}
    local id = {{if .Auto}}generated{{else}}nil{{end}}
    local answer = flags % (2 * FLAG_RETURN) >= FLAG_RETURN and {INSERTED, id or false, unpack(r)} or id or INSERTED
    return answer, start + {{.Width}} + (id and 2 or 1)
  end

  local results, written = new_list(), false
  local ok = pcall(function()
    assert(call('HGET', KEYS[1], {{.Revision}}) == ARGV[1])
    {{if .Yields}}
    assert(call('EXISTS', {{.Locks}}) == 0 {{with .Neighbours}}and are_open(nil, {{.}}){{end}})
    {{range .Parents}}
    {{with .ParentLocks}}
    assert(call('EXISTS', {{.}}) == 0)
    {{end}}
    {{end}}
    {{end}}
    {{with .Log}}
    log = open_log({{.}})
    log.changes = new_list()
    {{end}}
    {{with .Counter}}
    before = tonumber(call('GET', {{.Key}}) or '0') + 0
    last = before
    {{end}}
    local position, size, answer = 2, #ARGV, nil
    {{if .Advances}}
    size = assert(before_advance())
    {{end}}
    while position < size do
      local stop, answers, earlier = {{if .Advances}}size{{else}}position + ARGV[position]{{end}}, nil, rows
      answer, position = plan(position + 2, byte(ARGV[position + 1], 3) - BYTE_ZERO)
      while position < stop do
        answers = answers or {answer}
        answer, position = plan(position + 1, byte(ARGV[position], 3) - BYTE_ZERO)
        answers[rows - earlier] = answer
      end
      results[#results + 1] = answers or answer
    end
    assert(rows <= MAX_ROWS {{with .Counter}}and last <= {{.Greatest}}{{end}} and each_part(call, fresh, 'EXISTS') == 0)
    assert(count_members({{.Rows}}, places) == 0)

    -- If the first write fails there is nothing to undo, and an undo would get the
    -- rest of the script past a full server's limit. Later parts of it cannot fail.
    each_part(call, listed, 'ZADD', {{.Rows}})
    written = true
    {{range $i, $_ := .Ordered}}
    each_part(call, zsets[{{$i}} + 1], 'ZADD', {{.Key}})
    {{end}}
    for i = 2, links, 2 do
      call('SADD', members[i - 1], members[i])
    end
    each_part(call, texts, 'MSET')
    {{if eq .Layout "hash"}}
    local words = new_list()
    for n = 1, rows do
      local start = starts[n]
      local mask, count = ARGV[start], 0
      if {{.NoneNull "mask"}} then
        call('HSET', hashes[n]{{range .Fields}}, {{.Name}}, {{.Text}}{{end}})
      else
        {{range .Fields}}
        if {{if .Nullable}}byte(mask, {{.Column}}) ~= BYTE_ZERO{{else}}true{{end}} then
          count = count + 2
          words[count - 1] = {{.Name}}
          words[count] = {{.Text}}
        end
        {{end}}
        call('HSET', hashes[n], unpack(words, 1, count))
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
    results[1][rows + 1] = UNCHANGED
    finish_advance()
    {{end}}
    {{if .Log}}
    append_log(log, next_position(log))
    {{end}}
  end)
  if ok or not written then
    return ok and results
  end
  for key, list in pairs({[{{.Rows}}] = listed,
    {{range $i, $_ := .Ordered}}[{{.Key}}] = zsets[{{$i}} + 1], {{end}} }) do
    for i = 2, #list, 2 do
      redis.pcall('ZREM', key, list[i])
    end
  end
  for i = 2, links, 2 do
    redis.pcall('SREM', members[i - 1], members[i])
  end
  each_part(call, fresh, 'UNLINK')
end

local expressed = express()
if expressed then
  return expressed
end
-- The rows are about to be counted again. A lone batch that has used up its work
-- stays so, and is refused without doing it twice.
if meter.work <= MAX_WORK or ARGV[REVISIONS + 1] + REVISIONS + 1 < #ARGV then
  meter.work = 0
end
