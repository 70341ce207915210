CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, u VARCHAR(10) UNIQUE, n INT NOT NULL DEFAULT 7, must INT NOT NULL, KEY (n));
INSERT INTO t (u, must) VALUES ('a', 1), ('b', n + 1);
INSERT INTO t VALUES (0, 'c', DEFAULT, (SELECT COUNT(*) FROM t AS other));
INSERT INTO t (u) VALUES ('d');
INSERT INTO t (u, must) VALUES ('d', 1), ('A', 1);
INSERT INTO t (u, must) VALUES ('d', 1), ('e', 'x');
INSERT INTO t (u, must) VALUES ('d');
INSERT IGNORE INTO t (u, must) VALUES ('a', 0), ('d', 4);
PLAN INSERT INTO t (u, must) VALUES ('a', 5), ('e', 5) ON DUPLICATE KEY UPDATE n = n + VALUES(must);
PLAN INSERT INTO t (u, must) VALUES ('a', 2), ('f', 6), ('f', 3) ON DUPLICATE KEY UPDATE n = n * VALUES(must), must = n;
INSERT INTO t (u, must) VALUES ('b', 0) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id);
REPLACE INTO t VALUES (2, 'c', 1, 1);
REPLACE INTO t VALUES (2, 'c', 1, 1);
INSERT INTO t (u, must) SELECT CONCAT(u, u), id FROM t WHERE id < 3 ORDER BY id;
SELECT * FROM t;

-- Each assignment sees the ones before it, and a row that stays the same is not counted.
UPDATE t SET n = n + 1, must = n WHERE id = 2;
UPDATE t SET n = 7 WHERE n <= 7;
PLAN UPDATE t SET n = n + 100 WHERE n >= 7 ORDER BY n DESC LIMIT 2;
UPDATE t SET id = id + 1;
UPDATE t SET id = id + 1 ORDER BY id DESC;
UPDATE t SET must = NULL WHERE id = 2;
UPDATE t SET must = NULL WHERE id = 999;
UPDATE t SET n = 1 / 0;
PLAN DELETE FROM t WHERE u = 'D';
DELETE FROM t WHERE n < (SELECT AVG(n) FROM t AS other) ORDER BY id DESC LIMIT 2;
SELECT * FROM t;

-- A transaction reads its own writes through every kind of plan, and a failed statement leaves it as it was.
BEGIN;
INSERT INTO t VALUES (50, 'tx', 1, 1);
UPDATE t SET n = 500 WHERE u = 'c';
DELETE FROM t WHERE u = 'a';
INSERT INTO t VALUES (51, 'new', 1, 1), (52, 'tx', 1, 1);
SELECT u, n FROM t ORDER BY n DESC, id LIMIT 3;
SELECT COUNT(*), MIN(n) FROM t;
SELECT x.u, y.u FROM t x JOIN t y ON y.n = x.must WHERE x.id = 50;
ROLLBACK;
SELECT COUNT(*), MIN(n) FROM t;
