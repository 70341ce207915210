-- Walking an index, and fetching the rows that pass a filter. filter.go in package store is the other side.

-- A call stops early once it has used this share of a batch's work.
local FILTER_SHARE = 1 / 40

-- tester returns a function that says whether the hash at a key may pass a formula, which reads some columns.
-- A key that has gone passes, so that the client notices.
local function tester(t, columns, first, last)
  local row, verdicts, fields, compute = {}, {}, t.fields, t.compute
  return function(key)
    local text, present = false, false
    for i = 1, #columns do
      text = call('HGET', key, fields[columns[i]])
      row[columns[i]] = text
      if text then
        present = true
        batch.read = batch.read + #text
      end
    end
    if not present and call('EXISTS', key) == 0 then
      return true
    end
    -- A column that filters well mostly has few values.
    if #columns > 1 or verdicts[text] == nil then
      local truth = compute(row, first, last)
      verdicts[text] = truth == '1' or truth == true
    end
    return verdicts[text]
  end
end

local function take_numbers()
  local numbers, first, last = {}, take_terms()
  for i = first, last do
    numbers[#numbers + 1] = tonumber(ARGV[i])
  end
  return numbers
end

-- filter: the rows wanted, the size of a full page, counted lists of a ZRANGE's words, of the columns
-- to test and of the fields to fetch, then a formula. The reply is the number of rows tested, the last
-- of their members unless the range has ended, and then a member and its fields for each row that passes.
local function op_filter(t)
  local want = tonumber(take())
  local size = tonumber(take())
  local members = call(unpack(ARGV, take_terms()))
  local columns = take_numbers()
  local first, last = take_terms()
  take()
  local passes = tester(t, columns, take_terms())

  local page = {#members, false}
  for n = 1, #members do
    -- One entry beyond what is wanted shows the client whether the last has ties.
    local final = n == size or want <= 0 or batch.read > FETCH_BYTES or meter.work > FILTER_SHARE * MAX_WORK
    local key = t.name(t.locate(members[n]))
    if passes(key) then
      local texts = call('HMGET', key, unpack(ARGV, first, last))
      for i = 1, #texts do
        batch.read = batch.read + #(texts[i] or '')
      end
      page[#page + 1] = members[n]
      page[#page + 1] = texts
      want = want - 1
    end
    if final then
      page[1] = n
      page[2] = members[n]
      break
    end
  end
  return page
end
