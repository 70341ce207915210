-- Deletes a board, whatever its options.
--
-- KEYS     as in board.lua, then the key of its options
-- Reply    nil
-- Retry    safe.
-- include: period
redis.call('UNLINK', unpack(KEYS))
