-- Packed rows: a byte for each cell, then the texts. The twin of entry.go in package changelog.

local function pack_cells(row, width, old)
  local lengths, texts = {}, {}
  for i = 1, width do
    local text, length = row[i], PACKED_NULL
    if not text then
      text = ''
    elseif old and old[i] == text then
      text = ''
      length = PACKED_SAME
    elseif #text < PACKED_SAME then
      length = #text
    else
      text = format('%0' .. LONG_DIGITS .. 'd', #text) .. text
      length = PACKED_LONG
    end
    lengths[i] = char(length)
    texts[i] = text
  end
  return table.concat(lengths) .. table.concat(texts)
end

-- unpack_cells returns the row that starts at a place in a text, and the place after it.
local function unpack_cells(text, start, width, old)
  local row, from = {}, start + width
  for i = 1, width do
    local length = byte(text, start + i - 1)
    if length == PACKED_NULL then
      row[i] = false
    elseif length == PACKED_SAME then
      row[i] = old[i]
    else
      if length == PACKED_LONG then
        length = tonumber(sub(text, from, from + LONG_DIGITS - 1), 10)
        from = from + LONG_DIGITS
      end
      row[i] = sub(text, from, from + length - 1)
      from = from + length
    end
  end
  return row, from
end
