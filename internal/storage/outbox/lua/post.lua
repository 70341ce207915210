-- Commits a transaction that has nothing but letters.
--
-- KEYS    the outbox
-- ARGV    the parcel
-- Reply   1
-- Retry   not safe: the parcel may have been delivered in between

-- include: add_parcel

add_parcel(KEYS[1], ARGV[1])
return 1
