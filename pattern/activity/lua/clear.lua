-- Deletes one chunk of several bitmaps.
--
-- KEYS     a scratch key, then the chunks
-- Reply    nil
-- Retry    safe.
-- include: options
redis.call('UNLINK', unpack(KEYS))
