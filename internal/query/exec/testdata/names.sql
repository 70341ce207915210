CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT);
CREATE TABLE b (id INT PRIMARY KEY, x INT, z INT);
INSERT INTO a VALUES (1, 1, 10), (2, 1, 20), (3, NULL, 30);
    affected 3, id 0
INSERT INTO b VALUES (1, 1, 5), (4, 2, 6);
    affected 2, id 0

SELECT * FROM a JOIN b USING (x) ORDER BY a.id;
    1 | 1 | 10 | 1 | 5
    1 | 2 | 20 | 1 | 5
SELECT * FROM a RIGHT JOIN b USING (id) ORDER BY id;
    1 | 1 | 5 | 1 | 10
    4 | 2 | 6 | NULL | NULL
SELECT * FROM a NATURAL JOIN b;
    1 | 1 | 10 | 5
SELECT -y AS y FROM a ORDER BY y;
    -30
    -20
    -10
SELECT -y AS y FROM a ORDER BY y + 0;
    -10
    -20
    -30
SELECT x + 1 AS k, COUNT(*) AS n FROM a GROUP BY k HAVING n > 1;
    2 | 2
SELECT x, SUM(y) FROM a GROUP BY 1;
    NULL | 30
    1 | 30
SELECT id, COUNT(*) FROM a WHERE id > 9;
    NULL | 0
SELECT (SELECT MAX(a.y) FROM b WHERE id = 1) FROM a;
    30
SELECT id FROM a WHERE x NOT IN (SELECT x FROM b WHERE id > 1);
    1
    2
SELECT id FROM b WHERE x NOT IN (SELECT x FROM a);
SELECT id, y > ALL (SELECT z * 3 FROM b), x = ANY (SELECT x FROM b) FROM a;
    1 | 0 | 1
    2 | 1 | 1
    3 | 1 | NULL
SELECT id FROM a WHERE (id, x) = (SELECT id, x FROM b WHERE z = 5);
    1
SELECT id, IF(id > 5, (SELECT id FROM b), 0) FROM a LIMIT 1;
    1 | 0
SELECT x FROM a INTERSECT ALL SELECT 1;
    1
SELECT x FROM a EXCEPT ALL SELECT 1;
    1
    NULL
SELECT 1 UNION SELECT 1.5 UNION ALL SELECT 1 ORDER BY 1 DESC;
    1.5
    1.0
    1.0

SELECT nope FROM a;
    error: table a: unknown column "nope" in the field list
SELECT id FROM a, b;
    error: column "id" in the field list is ambiguous
SELECT c.* FROM a;
    error: unknown table "c" in the field list
SELECT 1 FROM a, a;
    error: not unique table or alias "a"
SELECT 1 FROM a JOIN b USING (y);
    error: unknown column "y" in USING
SELECT 1 FROM a, b JOIN b AS c ON c.id = a.id;
    error: unknown column "a.id" in ON
SELECT y AS k FROM a WHERE k > 0;
    error: table a: unknown column "k" in WHERE
SELECT x FROM a GROUP BY x HAVING y > 0;
    error: table a: unknown column "y" in HAVING
SELECT x FROM a ORDER BY 2;
    error: unknown column "2" in ORDER BY
SELECT x FROM a WHERE COUNT(*) > 0;
    error: invalid use of group function COUNT(*) in WHERE
SELECT SUM(COUNT(*)) FROM a;
    error: invalid use of group function COUNT(*) in the field list
SELECT COUNT(*) AS n FROM a GROUP BY n;
    error: cannot group on n, which is an aggregate
SELECT * FROM (SELECT * FROM a, b) d;
    error: duplicate column name "id" in d
SELECT (SELECT id FROM b) FROM a;
    error: subquery returns more than 1 row
SELECT 1 FROM a WHERE id IN (SELECT id, x FROM b);
    error: operand should contain 1 column(s)
SELECT id FROM a UNION SELECT id, x FROM b;
    error: the SELECTs of a set operation have different numbers of columns

-- A volatile item has one value for a row, however often it is used.
SELECT COUNT(*) FROM (SELECT RAND() AS r FROM a HAVING r = r) d;
    3
SELECT a.x FROM a JOIN b USING (id) GROUP BY a.x, b.x HAVING x > 0;
    error: column "x" in HAVING is ambiguous
SELECT a.x AS k FROM a GROUP BY k HAVING a.x > 0 AND SUM(y) > 0;
    1

-- A quotient keeps its further digits through a subquery, unless MariaDB would store the rows.
SELECT (SELECT AVG(id = 1) FROM a) * 3, (SELECT DISTINCT id / 3 FROM a WHERE id = 1) * 3;
    1.0000 | 0.9999
SELECT p * 3, q * 3 FROM (SELECT id / 3 AS p FROM a WHERE id = 1) merged, (SELECT id / 3 AS q FROM a LIMIT 1) kept;
    1.0000 | 0.9999

-- A chain of set operations compares under the types of the whole.
SELECT 'a' UNION SELECT 'A' UNION ALL SELECT 'b' COLLATE utf8mb4_bin;
    a
    A
    b
