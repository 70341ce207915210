-- Count logins, and rank users by them. Each column is a Redis string of its own:
--   GET login:1:name                        fk
--   GET login:name:fk:user_id               1
--   ZREVRANGE login:#login_times 0 9        1 3 2

DROP TABLE IF EXISTS login;

CREATE TABLE login (
  user_id         INT AUTO_INCREMENT PRIMARY KEY,
  name            VARCHAR(40) NOT NULL UNIQUE,
  login_times     INT NOT NULL DEFAULT 0,
  last_login_time DATETIME NOT NULL,
  KEY most_logins (login_times) COMMENT 'relkey: kind=score',
  KEY most_recent (last_login_time) COMMENT 'relkey: kind=score'
) COMMENT='relkey: layout=columns';

INSERT INTO login (name, login_times, last_login_time) VALUES
  ('fk', 4, '2013-09-20'), ('zhangsan', 1, '2013-09-25'), ('zhaokuangyin', 2, '2013-09-01');

-- A login is one atomic round trip. A service would write NOW() for the time.
UPDATE login SET login_times = login_times + 1, last_login_time = '2013-09-26' WHERE name = 'fk';

SELECT user_id, name, login_times FROM login ORDER BY login_times DESC LIMIT 10;
SELECT user_id, name, last_login_time FROM login ORDER BY last_login_time DESC LIMIT 10;

SHOW REDIS KEYS FROM login WHERE name = 'fk';
EXPLAIN SELECT name FROM login ORDER BY login_times DESC LIMIT 10;
