-- Asks the ACL about commands, without running them.
--
-- KEYS    a key of the namespace, if any command needs one
-- ARGV    commands, each with its words parted by spaces and K for the key
-- Reply   the names of those that this user may not run
-- Retry   safe

local denied = {}
for _, command in ipairs(ARGV) do
  local words = {}
  for word in string.gmatch(command, '%S+') do
    words[#words + 1] = word == 'K' and KEYS[1] or word
  end
  -- A command that the server has renamed away is an error here.
  local known, allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (known and allowed) then
    denied[#denied + 1] = string.lower(words[1])
  end
end
return denied
