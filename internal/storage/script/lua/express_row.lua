-- The express lane for reading or updating single rows of the hash layout. It takes
-- the batches that Go has marked for it (see batch.markExpress), with one MGET for
-- their unique keys, one ZMSCORE to see that the rows to update are listed, and one
-- ZADD for each score index. It needs no undo: a row's HSET is the only write that
-- can fail. It reports no errors: at a batch that is not marked or meets any obstacle it
-- stops, and the rest of the script goes on from there.

local function express()
  -- `taken` is the last argument of the batches that have their `results`.
  local results, taken = new_list(), REVISIONS

  local function pack_short(r)
    return {{.PackShort "r"}}
  end

  {{if .Updates}}
  local fields, words, zsets, log = {{.FieldNames}}, new_list(), {}, nil
  {{if .Compute}}
  local compute = {{.Compute}}
  {{end}}

  -- A ZADD that changes nothing fails wherever the later one would: for the key's
  -- type, the ACL, a full server or a replica.
  local function open_zset(key)
    call('ZADD', key, 'XX', 'GT', '-inf', '')
    zsets[key] = new_list()
    return zsets[key]
  end

  -- update returns the outcome, or nil, and maybe the row from pack_short. Its terms lie from i to stop.
  local function update(key, r, i, stop)
    {{if .Compute}}
    local last = i + ARGV[i]
    local met = meets(r, i + 1, last, compute)
    if not met then
      return met == false and UNMATCHED
    end
    i = last + 2
    {{else}}
    i = i + 2
    {{end}}
    {{range .Scored}}
    local was{{.Number}} = {{.Entry "r"}}
    {{end}}
    local before, count = pack_short(r) or pack_cells(r, {{.Width}}), 0
    while i < stop do
      local sign, _, digit = byte(ARGV[i], 1, 3)
      local column, text = digit - BYTE_ZERO, ARGV[i + 1]
      local old = r[column]
      if sign == SIGN_VALUE or sign == SIGN_TOUCH and count > 0 then
        i = i + 2
      elseif sign == SIGN_TOUCH then
        text, i = old, i + 2
      {{if .Compute}}
      elseif sign == SIGN_FORMULA then
        local first = i + 2
        i = first + text
        text = compute(r, first, i - 1)
        if type(text) ~= 'string' then
          return nil
        end
      {{end}}
      else
        local sum = old and ADDERS[sign](old, text, ARGV[i + 2], ARGV[i + 3])
        if not sum then
          return nil
        end
        text, i = sum, i + 4
      end
      if text ~= old then
        r[column], words[count + 1], words[count + 2], count = text, fields[column], text, count + 2
      end
    end
    if count == 0 then
      return UNCHANGED
    end
    local id = {{.ID "r"}}
    {{range .Scored}}
    local zset{{.Number}} = {{.Entry "r"}} ~= was{{.Number}} and (zsets[{{.Key}}] or open_zset({{.Key}}))
    local score{{.Number}} = zset{{.Number}} and {{.Score (.Entry "r")}}
    local member{{.Number}} = zset{{.Number}} and {{.Member}}
    if zset{{.Number}} and not score{{.Number}} then
      return nil
    end
    {{end}}
    local short = pack_short(r)
    call('HSET', key, unpack(words, 1, count))
    {{if .Log}}
    local changes, n = log.changes, #log.changes
    changes[n + 1], changes[n + 2], changes[n + 3] = 'u', before, short or pack_cells(r, {{.Width}})
    {{end}}
    {{range .Scored}}
    if zset{{.Number}} then
      local n = #zset{{.Number}}
      zset{{.Number}}[n + 1], zset{{.Number}}[n + 2] = score{{.Number}}, member{{.Number}}
    end
    {{end}}
    return UPDATED, short
  end
  {{end}}

  -- A batch has its size, its header, an index's number and a key; an update then has
  -- its conditions and its assignments, as counted lists.
  local function run()
    local stops, names, batches, named, last = new_list(), new_list(), 0, 0, taken
    while {{.Marked "ARGV[last + 2]"}} do
      if ARGV[last + 3] ~= '0' then
        named = named + 1
        names[named] = ARGV[last + 4]
      end
      batches, last = batches + 1, last + 1 + ARGV[last + 1]
      stops[batches] = last
    end
    if batches == 0 or call('HGET', KEYS[1], {{.Revision}}) ~= ARGV[1] then
      return
    end
    {{if .Yields}}
    if call('EXISTS', {{.Locks}}) == 1 then
      return
    end
    {{end}}
    {{with .Log}}
    log = open_log({{.}})
    log.changes = new_list()
    {{end}}
    local holders, ids, probe = named > 0 and call('MGET', unpack(names)), new_list(), {}
    {{if .Updates}}
    local places = new_list()
    {{end}}
    named, last = 0, taken
    for n = 1, batches do
      local name, id = ARGV[last + 4], nil
      if ARGV[last + 3] == '0' then
        probe[{{.KeyColumn}}] = name
        id = {{.ID "probe"}}
      else
        named = named + 1
        -- MGET reads a key of another type as missing, where GET fails.
        id = holders[named] or call('GET', name)
      end
      {{if .Updates}}
      probe[{{.KeyColumn}}] = id and {{.KeyValueOfID "id"}}
      places[n] = id and {{.Place "probe"}} or ''
      {{end}}
      ids[n], last = id, stops[n]
    end
    {{if .Updates}}
    local listed = call('ZMSCORE', {{.Rows}}, unpack(places))
    {{end}}
    local key, r
    for n = 1, batches do
      local number, name, id = ARGV[taken + 3], ARGV[taken + 4], ids[n]
      local answer = MISSING
      if id then
        {{if .Updates}}
        if not listed[n] then
          return
        end
        {{end}}
        -- A hot row is as the batch before has left it.
        if id ~= ids[n - 1] then
          key = {{.KeyOfID "id"}}
          r = call('HMGET', key, {{.FieldList}})
        end
        if not (r[{{.KeyColumn}}] and (number == '0'{{range $i, $_ := .Uniques}}
          or number == '{{$.Ordinal $i}}' and ({{.Entry "r"}}) == name{{end}})) then
          return
        end
        local outcome, short = {{if .Updates}}update(key, r, taken + 5, stops[n]){{else}}UNCHANGED{{end}}
        if not outcome then
          return
        end
        answer = outcome
        if ARGV[taken + 2] == {{.Header true}} then
          -- Redis takes several times as long to send a list. See unpack in package store.
          short = short or pack_short(r)
          answer = short and char(outcome) .. short or {{if .Updates}}{outcome, false, unpack(r)}{{else}}r{{end}}
        end
      end
      results[n], taken = answer, stops[n]
    end
  end

  pcall(run)
  {{if .Updates}}
  for key, zset in pairs(zsets) do
    if zset[1] then
      call('ZADD', key, unpack(zset))
    end
  end
  if log and log.changes[1] then
    append_log(log, next_position(log))
  end
  {{end}}
  return results, taken
end

local expressed, taken = express()
if taken == #ARGV then
  return expressed
end
