-- The express lane for a follower's batch that only updates one table of the hash
-- layout, and no index of it but sorted ones. It writes each row once, however often
-- the batch changes it, and each index with one ZADD and one ZREM. It reports no errors:
-- at any obstacle it leaves the keys as they were, for the rest of the script.

local function express()
  -- For each row, `olds` has it as it is and `news` as it will be. `known` finds that by key.
  local keys, olds, news, known, rows, answers = {}, {}, {}, {}, 0, {}
  local places, log = {}, nil

  -- An update has its header, 0, the primary key, no conditions, and its counted terms.
  local function plan(i, last)
    local probe, n = {}, 0
    while i <= last do
      {{range $n, $_ := .Key}}
      probe[{{.}}] = ARGV[i + {{$.Ordinal $n}} + 1]
      {{end}}
      if ARGV[i + 1] ~= '0' or ARGV[i + {{len .Key}} + 2] ~= '0' or n == MAX_ROWS then
        return false
      end
      local key = {{.RowKey "probe"}}
      local new, outcome = known[key], UNCHANGED
      if not new then
        local old = call('HMGET', key, {{.FieldList}})
        if not ({{.Keyed "old"}}) then
          return false
        end
        new, rows = { {{.Cells "old"}} }, rows + 1
        keys[rows], olds[rows], news[rows], known[key] = key, old, new, new
        places[rows] = {{.Place "probe"}}
      end
      local first = i + {{len .Key}} + 4
      i = first + ARGV[first - 1]
      for term = first, i - 1, 2 do
        local sign, _, digit = byte(ARGV[term], 1, 3)
        local column, text = digit - BYTE_ZERO, sign == SIGN_VALUE and ARGV[term + 1]
        if not text and sign ~= SIGN_NULL then
          return false
        elseif text ~= new[column] then
          if {{.Constrained "column"}} then
            return false
          end
          new[column], outcome = text, UPDATED
        end
      end
      n = n + 1
      answers[n] = outcome
    end
    answers[n + 1] = UNCHANGED
    return count_members({{.Rows}}, places) == rows
  end

  -- With the lists swapped, write takes back all or any part of what it has done.
  local function write(send, befores, afters)
    {{range .Sorted}}
    do
      local added, removed, n = {}, {}, 0
      for row = 1, rows do
        local old, new = befores[row], afters[row]
        if {{.Changed}} then
          local was, is = {{.Entry "old"}}, {{.Entry "new"}}
          if was ~= is then
            n = n + 1
            added[2 * n - 1], added[2 * n], removed[n] = '0', is, was
          end
        end
      end
      each_part(send, added, 'ZADD', {{.Key}})
      each_part(send, removed, 'ZREM', {{.Key}})
    end
    {{end}}
    local fields, words = {{.FieldNames}}, {}
    for row = 1, rows do
      local old, new, count = befores[row], afters[row], 0
      for column = 1, {{.Width}} do
        local text = new[column]
        if text == old[column] then
        elseif text then
          words[count + 1], words[count + 2], count = fields[column], text, count + 2
        else
          send('HDEL', keys[row], fields[column])
        end
      end
      if count > 0 then
        send('HSET', keys[row], unpack(words, 1, count))
      end
    end
  end

  local function log_changes()
    for row = 1, log and rows or 0 do
      log.changes[row] = 'u' .. pack_cells(olds[row], {{.Width}}) .. pack_cells(news[row], {{.Width}}, olds[row])
    end
    return log and append_log(log, next_position(log))
  end

  local ok, ready = pcall(function()
    {{with .Log}}
    log = open_log({{.}})
    {{end}}
    local last = call('HGET', KEYS[1], {{.Revision}}) == ARGV[1] and before_advance()
    -- The SET changes nothing, but a full server refuses it, and would not an undo.
    return last and plan(REVISIONS + 2, last) and not call('SET', KEYS[2], '', 'XX')
  end)
  if not (ok and ready) then
    return nil
  elseif pcall(write, call, olds, news) and pcall(finish_advance) then
    log_changes()
    return {answers}
  end
  -- A damaged value stops the undo at the very place where it stopped the write.
  pcall(write, redis.pcall, news, olds)
end

local expressed = express()
if expressed then
  return expressed
end
