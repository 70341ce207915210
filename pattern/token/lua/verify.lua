-- Uses up a code if the guess is right, and one attempt if it is wrong.
--
-- KEYS   the code
-- ARGV   digest of the guess; the id of the secret
-- Reply  the attempts left after a wrong guess; -1 right; -2 no code; -3 no attempt was left;
--        -4 the code has another secret
-- Retry  not safe: a right guess is accepted once, and a wrong one counts again

local code = redis.call('HMGET', KEYS[1], 'digest', 'attempts', 'secret')
if not code[1] then return -2 end
local left = (tonumber(code[2]) or 0) - 1
if left < 0 then return -3 end
if code[1] == ARGV[1] then
  redis.call('DEL', KEYS[1])
  return -1
end
if code[3] and code[3] ~= ARGV[2] then return -4 end

-- The removal comes first so that a full server counts the attempt. Otherwise it
-- would accept right guesses and charge nothing for wrong ones.
redis.call('HDEL', KEYS[1], 'attempts')
redis.call('HSET', KEYS[1], 'attempts', left)
return left
