-- Takes the relation's number of links off the end of KEYS. Its only use is to let the
-- stored options go with the last link.
-- include: options
-- include: types
local links = table.remove(KEYS)
expect(links, 'hash')

local function count_links(change)
  if change > 0 then store_options('') end
  if change ~= 0 and redis.call('HINCRBY', links, 'count', int(change)) <= 0 then
    redis.call('UNLINK', links, options_key)
  end
end
