-- Takes some of an owner's requests out of their queues.
--
-- KEYS    the hash of locks
-- ARGV    the owner; the modes; then each name
-- Reply   1 if nobody else is in those queues, else 0
-- Retry   safe

-- include: edit

local key, owner, modes = KEYS[1], ARGV[1], ARGV[2]

allow_writes(key)
local alone = 1
for i = 1, #modes do
  local name = ARGV[i + 2]
  local rest = save_queue(key, name, without(queue_of(key, name), owner, string.sub(modes, i, i)))
  if without(rest, owner, '') ~= '' then
    alone = 0
  end
end
return alone
