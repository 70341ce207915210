-- What the algorithms share. Each takes two settings in ARGV, and then for each key
-- the hits, and 1 to record them. It replies for each key with three numbers: the hits
-- that remain, the ms until these would be admitted or 0, and the ms until all are
-- forgotten. They come as one string, which costs Redis less than an array.
-- include: parts

local function decide_each(decide)
  return each_part(#KEYS, function(part)
    return string.format('%d %d %d', decide(KEYS[part], tonumber(ARGV[2 * part + 1]), ARGV[2 * part + 2] == '1'))
  end)
end
