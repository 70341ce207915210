-- Takes an owner out of a hash of locks.
--
-- KEYS    the hash of locks
-- ARGV    the owner; then the names of its locks, but for the table's
-- Reply   1
-- Retry   safe

-- include: edit
-- include: time

allow_writes(KEYS[1])
leave_locks(KEYS[1], ARGV[1], time, 2, #ARGV)
return 1
