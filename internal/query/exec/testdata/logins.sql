CREATE TABLE login (user_id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE,
  login_times INT NOT NULL DEFAULT 0, last_login_time DATETIME,
  KEY (login_times) COMMENT 'relkey: kind=score', KEY (last_login_time) COMMENT 'relkey: kind=score')
  COMMENT='relkey: layout=columns';
PLAN INSERT INTO login (name, login_times, last_login_time)
  VALUES ('fk', 5, '2013-09-26'), ('zhangsan', 1, '2013-09-25'), ('zhaokuangyin', 2, '2013-09-01');
PLAN SELECT * FROM login WHERE user_id = 1;
PLAN SELECT user_id FROM login WHERE name = 'FK';
PLAN SELECT user_id FROM login ORDER BY login_times DESC LIMIT 10;
PLAN SELECT user_id FROM login ORDER BY last_login_time DESC LIMIT 2;
PLAN SELECT user_id FROM login ORDER BY login_times DESC, user_id LIMIT 2;
PLAN SELECT user_id FROM login WHERE login_times > 1 AND login_times < 5.5 ORDER BY login_times LIMIT 1 OFFSET 1;
PLAN SELECT COUNT(*), MAX(login_times), MIN(last_login_time) FROM login;
PLAN SELECT COUNT(*) FROM login WHERE login_times >= 2;

-- A login is one operation, and an unknown name creates nothing.
PLAN UPDATE login SET login_times = login_times + 1, last_login_time = '2013-09-27' WHERE name = 'zhangsan';
UPDATE login SET login_times = login_times + 1 WHERE name = 'nobody';
PLAN UPDATE login SET login_times = login_times * 2 WHERE name = 'zhangsan';
EXPLAIN ANALYZE SELECT user_id, login_times FROM login ORDER BY login_times DESC LIMIT 2;

-- A score index has no NULL rows, and the answers do.
INSERT INTO login (name) VALUES ('new');
SELECT user_id, last_login_time FROM login ORDER BY last_login_time LIMIT 2;
SELECT user_id, last_login_time FROM login ORDER BY last_login_time DESC LIMIT 2, 5;
PLAN SELECT user_id FROM login WHERE last_login_time IS NULL;
