-- Checks facts in a Cluster slot that commit.lua cannot reach.
--
-- KEYS    that slot's ##version, and a key that never exists
-- ARGV    the facts
-- Reply   the number of the first that does not hold, or 0
-- Retry   safe

-- include: facts

return first_untrue(1, #ARGV / 3)
