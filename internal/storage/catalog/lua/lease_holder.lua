-- Tells who holds a lease.
--
-- KEYS    the lease
-- Reply   the holder's token, or '' if there is none
-- Retry   safe

-- include: read_lease

return (read_lease(KEYS[1]))
