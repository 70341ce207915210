CREATE TABLE login (user_id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE,
  login_times INT NOT NULL DEFAULT 0, last_login_time DATETIME,
  KEY (login_times) COMMENT 'relkey: kind=score', KEY (last_login_time) COMMENT 'relkey: kind=score')
  COMMENT='relkey: layout=columns';
PLAN INSERT INTO login (name, login_times, last_login_time)
  VALUES ('fk', 5, '2013-09-26'), ('zhangsan', 1, '2013-09-25'), ('zhaokuangyin', 2, '2013-09-01');
    Insert into login, in one round trip
        > EVALSHA <the table's write script>
    ----
    affected 3, id 1
PLAN SELECT * FROM login WHERE user_id = 1;
    Look up login by primary key (user_id = 1)
        check login.user_id = 1
        > MGET login:1:name login:1:login_times login:1:last_login_time
    ----
    1 | fk | 5 | 2013-09-26 00:00:00
PLAN SELECT user_id FROM login WHERE name = 'FK';
    Look up login by unique index name (name = 'FK')
        check login.name = 'FK'
        > GET login:name:fk:user_id
        > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    ----
    1
PLAN SELECT user_id FROM login ORDER BY login_times DESC LIMIT 10;
    Limit 10
      Scan login by score index login_times, in order backwards: 3 entries
          > ZRANGE login:#login_times +inf -inf BYSCORE REV LIMIT 0 10 WITHSCORES
          > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    ----
    1
    3
    2
PLAN SELECT user_id FROM login ORDER BY last_login_time DESC LIMIT 2;
    Limit 2
      Scan login by score index last_login_time, in order backwards: 3 entries
          > ZRANGE login:#last_login_time +inf -inf BYSCORE REV LIMIT 0 2 WITHSCORES
          > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    ----
    1
    2
PLAN SELECT user_id FROM login ORDER BY login_times DESC, user_id LIMIT 2;
    Limit 2
      Scan login by score index login_times, in order backwards, ties by key: 3 entries
          > ZRANGE login:#login_times +inf -inf BYSCORE REV LIMIT 0 18 WITHSCORES
          > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    ----
    1
    3
PLAN SELECT user_id FROM login WHERE login_times > 1 AND login_times < 5.5 ORDER BY login_times LIMIT 1 OFFSET 1;
    Limit 1
      Scan login by score index login_times (login_times > 1 AND login_times < 5.5), in order: 2 entries
          check login.login_times > 1 AND login.login_times < 5.5
          > EVAL_RO page.lua 1 login:#login_times BYSCORE (1 (6 0 1 1
          > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    ----
    1
PLAN SELECT COUNT(*), MAX(login_times), MIN(last_login_time) FROM login;
    Join, a batch at a time
      Count login by primary key
          > ZCARD login:##rows
      Aggregate MAX(login.login_times)
        Limit 1
          Scan login by score index login_times, in order backwards: 3 entries
              > ZRANGE login:#login_times +inf -inf BYSCORE REV LIMIT 0 1 WITHSCORES
              > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
      Aggregate MIN(login.last_login_time)
        Limit 1
          Scan login by score index last_login_time (last_login_time IS NOT NULL), in order: 3 entries
              check login.last_login_time IS NOT NULL
              > ZRANGE login:#last_login_time -inf +inf BYSCORE LIMIT 0 1 WITHSCORES
              > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    ----
    3 | 5 | 2013-09-01 00:00:00
PLAN SELECT COUNT(*) FROM login WHERE login_times >= 2;
    Count login by score index login_times (login_times >= 2)
        > ZCOUNT login:#login_times 2 +inf
    ----
    2

-- A login is one operation, and an unknown name creates nothing.
PLAN UPDATE login SET login_times = login_times + 1, last_login_time = '2013-09-27' WHERE name = 'zhangsan';
    Update login by unique index name (name = 'zhangsan'), in one round trip
        > EVALSHA <the table's write script>
    ----
    affected 1, id 0
UPDATE login SET login_times = login_times + 1 WHERE name = 'nobody';
    affected 0, id 0
PLAN UPDATE login SET login_times = login_times << 1 WHERE name = 'zhangsan';
    Update login: read the rows, then write if none has changed
        > EVALSHA <the table's write script>
      Look up login by unique index name (name = 'zhangsan')
          check login.name = 'zhangsan'
          > GET login:name:zhangsan:user_id
          > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    ----
    affected 1, id 0
EXPLAIN ANALYZE SELECT user_id, login_times FROM login ORDER BY login_times DESC LIMIT 2;
    Limit 2 [rows: 2]
      Scan login by score index login_times, in order backwards: 3 entries [rows: 2, read: 2]
          > ZRANGE login:#login_times +inf -inf BYSCORE REV LIMIT 0 2 WITHSCORES
          > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
    Rows returned: 2, rows read: 2
    Round trips: 2, commands: 7
    Time: ..., memory: 0 bytes

-- A score index has no NULL rows, and the answers do.
INSERT INTO login (name) VALUES ('new');
    affected 1, id 4
SELECT user_id, last_login_time FROM login ORDER BY last_login_time LIMIT 2;
    4 | NULL
    3 | 2013-09-01 00:00:00
SELECT user_id, last_login_time FROM login ORDER BY last_login_time DESC LIMIT 2, 5;
    3 | 2013-09-01 00:00:00
    4 | NULL
PLAN SELECT user_id FROM login WHERE last_login_time IS NULL;
    Full scan of login by primary key: 4 entries
        check login.last_login_time IS NULL
        > ZRANGE login:##rows - + BYLEX LIMIT 0 256
        > MGET login:<user_id>:name login:<user_id>:login_times login:<user_id>:last_login_time
        to avoid the full scan: CREATE INDEX `by_last_login_time` ON `login` (`last_login_time`)
    ----
    4
