-- Commits a transaction that has nothing but messages.
--
-- KEYS    the outbox
-- ARGV    the batch
-- Reply   1
-- Retry   not safe: the batch may have been delivered in between

-- include: add_batch

add_batch(KEYS[1], ARGV[1])
return 1
