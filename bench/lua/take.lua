-- Takes one from a product's stock, if there is any.
--
-- KEYS   the product's key
-- Reply  1 if it has, else 0
-- Retry  not safe: it takes another
if tonumber(redis.call('HGET', KEYS[1], 'stock')) <= 0 then
  return 0
end
redis.call('HINCRBY', KEYS[1], 'stock', '-1')
return 1
