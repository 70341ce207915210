-- Removes what dead owners have left.
--
-- KEYS    the hash of locks
-- Reply   1
-- Retry   safe

-- include: edit

drop_dead('ranges')
drop_dead('table')
unlink_if_unused()
return 1
