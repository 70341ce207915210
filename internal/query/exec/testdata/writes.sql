CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, u VARCHAR(10) UNIQUE, n INT NOT NULL DEFAULT 7, must INT NOT NULL, KEY (n));
INSERT INTO t (u, must) VALUES ('a', 1), ('b', n + 1);
    affected 2, id 1
INSERT INTO t VALUES (0, 'c', DEFAULT, (SELECT COUNT(*) FROM t AS other));
    affected 1, id 3
INSERT INTO t (u) VALUES ('d');
    error: table t, column must: needs a value: it is NOT NULL and has no default
INSERT INTO t (u, must) VALUES ('d', 1), ('A', 1);
    error: row 2: table t, index u: duplicate entry 'A'
INSERT INTO t (u, must) VALUES ('d', 1), ('e', 'x');
    error: row 2: table t, column must: 'x' is not a valid INT
INSERT INTO t (u, must) VALUES ('d');
    error: table t: row 1 has 1 values for 2 columns
INSERT IGNORE INTO t (u, must) VALUES ('a', 0), ('d', 4);
    affected 1, id 5
PLAN INSERT INTO t (u, must) VALUES ('a', 5), ('e', 5) ON DUPLICATE KEY UPDATE n = n + VALUES(must);
    Insert into t, in one round trip
        > EVALSHA <the table's write script>
    ----
    affected 3, id 6
PLAN INSERT INTO t (u, must) VALUES ('a', 2), ('f', 6), ('f', 3) ON DUPLICATE KEY UPDATE n = n * VALUES(must), must = n;
    Insert into t: read the duplicates, then write if none has changed
        > EVALSHA <the table's write script>
    ----
    affected 5, id 7
INSERT INTO t (u, must) VALUES ('b', 0) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id);
    affected 0, id 2
REPLACE INTO t VALUES (2, 'c', 1, 1);
    affected 3, id 2
REPLACE INTO t VALUES (2, 'c', 1, 1);
    affected 2, id 2
INSERT INTO t (u, must) SELECT CONCAT(u, u), id FROM t WHERE id < 3 ORDER BY id;
    affected 2, id 8
SELECT * FROM t;
    1 | a | 24 | 24
    2 | c | 1 | 1
    5 | d | 7 | 4
    6 | e | 7 | 5
    7 | f | 21 | 21
    8 | aa | 7 | 1
    9 | cc | 7 | 2

-- Each assignment sees the ones before it, and a row that stays the same is not counted.
UPDATE t SET n = n + 1, must = n WHERE id = 2;
    affected 1, id 0
UPDATE t SET n = 7 WHERE n <= 7;
    affected 1, id 0
PLAN UPDATE t SET n = n + 100 WHERE n >= 7 ORDER BY n DESC LIMIT 2;
    Update t: read the rows, then write if none has changed
        > EVALSHA <the table's write script>
      Limit 2
        Scan t by sorted index n (n >= 7), in order backwards, ties by key: 7 entries
            check t.n >= 7
            > ZRANGE t:#by:n + "[a7\t" BYLEX REV LIMIT 0 18
            > HMGET t:<id> id u n must
    ----
    affected 2, id 0
UPDATE t SET id = id + 1;
    error: table t, index PRIMARY: duplicate entry 2
UPDATE t SET id = id + 1 ORDER BY id DESC;
    affected 7, id 0
UPDATE t SET must = NULL WHERE id = 2;
    error: table t, column must: cannot be NULL
UPDATE t SET must = NULL WHERE id = 999;
    affected 0, id 0
UPDATE t SET n = 1 / 0;
    error: division by zero
PLAN DELETE FROM t WHERE u = 'D';
    Delete t by unique index u (u = 'D'), in one round trip
        > EVALSHA <the table's write script>
    ----
    affected 1, id 0
DELETE FROM t WHERE n < (SELECT AVG(n) FROM t AS other) ORDER BY id DESC LIMIT 2;
    affected 2, id 0
SELECT * FROM t;
    2 | a | 124 | 24
    3 | c | 7 | 2
    7 | e | 7 | 5
    8 | f | 121 | 21

-- A transaction reads its own writes through every kind of plan, and a failed statement leaves it as it was.
BEGIN;
INSERT INTO t VALUES (50, 'tx', 1, 1);
    affected 1, id 50
UPDATE t SET n = 500 WHERE u = 'c';
    affected 1, id 0
DELETE FROM t WHERE u = 'a';
    affected 1, id 0
INSERT INTO t VALUES (51, 'new', 1, 1), (52, 'tx', 1, 1);
    error: row 2: table t, index u: duplicate entry 'tx'
SELECT u, n FROM t ORDER BY n DESC, id LIMIT 3;
    c | 500
    f | 121
    e | 7
SELECT COUNT(*), MIN(n) FROM t;
    4 | 1
SELECT x.u, y.u FROM t x JOIN t y ON y.n = x.must WHERE x.id = 50;
    tx | tx
ROLLBACK;
SELECT COUNT(*), MIN(n) FROM t;
    4 | 7

-- IGNORE also skips a row that has no parent. A keyless table's rows have a hidden id.
CREATE TABLE child (parent INT, note TEXT, FOREIGN KEY (parent) REFERENCES t (id));
INSERT IGNORE INTO child VALUES (2, 'kept'), (99, 'orphan'), (3, 'kept');
    affected 2, id 0
SELECT *, _rowid FROM child;
    2 | kept | 1
    3 | kept | 3

CREATE TABLE d (id INT PRIMARY KEY, n INT DEFAULT 7, e ENUM('x', 'y') NOT NULL, must INT NOT NULL, at DATETIME DEFAULT CURRENT_TIMESTAMP);
INSERT INTO d (id, n, must, at) VALUES (1, DEFAULT(n) + 1, 1, NULL);
    affected 1, id 0
UPDATE d SET must = n, n = DEFAULT, at = DEFAULT;
    affected 1, id 0
SELECT n, e, must, at > '2020-01-01' FROM d;
    7 | x | 8 | 1
UPDATE d SET must = DEFAULT;
    error: table d, column must: needs a value: it is NOT NULL and has no default
UPDATE d SET n = 1, must = (SELECT COUNT(*) FROM t WHERE t.n = d.n);
    error: a subquery in SET cannot read a column that the same SET has changed before it
UPDATE d SET n = VALUES(n);
    error: VALUES(n) is valid only in ON DUPLICATE KEY UPDATE
