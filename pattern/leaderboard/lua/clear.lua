-- Deletes a board, whatever its tie policy.
--
-- KEYS     as in board.lua
-- Reply    nil
-- Retry    safe.
-- include: period
redis.call('UNLINK', unpack(KEYS))
