-- Takes the caller's options off the ends of ARGV and KEYS (see base.StoredOptions).
-- If others are stored, the script ends here with an error.
-- include: expire
local own_options, options_key, has_options = table.remove(ARGV), nil, false
if own_options ~= '' then
  options_key = table.remove(KEYS)
  local stored = redis.call('GET', options_key)
  if stored and stored ~= own_options then
    return redis.error_reply('OTHEROPTIONS ' .. stored .. '|' .. own_options .. '|' .. options_key)
  end
  has_options = stored ~= false
end

-- store_options follows a write. It keeps the options for as long as the data that
-- was written: until deadline, or for good if that is empty.
local function store_options(deadline)
  if not options_key then return end
  if not has_options then redis.call('SET', options_key, own_options) end
  keep_until(options_key, deadline)
end
