-- Reads the record of a draw.
--
-- KEYS[1]  the records
-- ARGV[1]  the draw's name
-- Reply    as recorded() in record.lua
-- Retry    safe: it only reads.
-- include: record
return recorded(KEYS[1], ARGV[1])
