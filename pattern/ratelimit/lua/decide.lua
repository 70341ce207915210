-- What the algorithms share. Each takes two settings in ARGV, and then the hits for
-- each key, negated if they are not to be recorded. It replies for each key with the
-- hits that remain, the ms until these would be admitted or 0, and the ms until all
-- are forgotten.
-- include: parts

local function decide_each(decide)
  local keys, args = KEYS, ARGV
  return each_part(#keys, 3, function(part)
    local hits = tonumber(args[part + 2])
    return decide(keys[part], hits > 0 and hits or -hits, hits > 0)
  end)
end
