-- For scripts that combine the chunks KEYS[2…] in the scratch key KEYS[1].
-- present[key] says whether a chunk exists. STRLEN fails on a key of another
-- type before there is a scratch key to leave behind.
-- include: options
local scratch, present, found = KEYS[1], {}, {}
for i = 2, #KEYS do
  present[KEYS[i]] = redis.call('STRLEN', KEYS[i]) > 0
  if present[KEYS[i]] then found[#found + 1] = KEYS[i] end
end

-- Starting with a removal lets the script borrow one chunk on a full server,
-- where reading should go on working.
local function drop_scratch()
  redis.call('DEL', scratch)
end
