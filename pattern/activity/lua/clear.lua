-- Deletes one chunk of several bitmaps.
--
-- KEYS     the chunks
-- Reply    nil
-- Retry    safe.
-- include: options
redis.call('UNLINK', unpack(KEYS))
