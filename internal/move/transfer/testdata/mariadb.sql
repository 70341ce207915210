-- Every kind of column and object, for the tests that dump a real MariaDB.
SET NAMES utf8mb4;
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
CREATE TABLE kinds (
  id INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  big BIGINT, huge BIGINT UNSIGNED, padded INT(5) ZEROFILL, price DECIMAL(65,30), single FLOAT, twice DOUBLE, fixed FLOAT(7,2),
  flag BIT(1), bits BIT(64), yes BOOL DEFAULT TRUE,
  word VARCHAR(60) DEFAULT 'it''s', exact VARCHAR(20) COLLATE utf8mb4_bin, western VARCHAR(20) CHARACTER SET latin1,
  chinese VARCHAR(20) CHARACTER SET gbk, letters CHAR(4), story LONGTEXT,
  bytes VARBINARY(20), four BINARY(4), picture BLOB,
  day DATE, clock TIME(6), moment DATETIME(6), stamp TIMESTAMP(3) NULL, era YEAR,
  size ENUM('2','1','a,b','x''y'), tags SET('a','b','c'), doc JSON, token UUID, host INET6,
  spot POINT, shape GEOMETRY,
  KEY (word), KEY prefix (story(10)), UNIQUE KEY (exact), FULLTEXT KEY words (story)
) AUTO_INCREMENT=500 COMMENT='all kinds; 中文';
INSERT INTO kinds VALUES
  (0, -9223372036854775808, 18446744073709551615, 42, -12345678901234567890123456789012345.123456789012345678901234567890, 1.5, 1.7976931348623157e308, 12345.67,
   1, 18446744073709551615, 0, 'a''b"c\\d\n\r\t\0\Z;%_ -- /* */', 'A', 'café €', '中文', 'ab', '😀 =1+1',
   x'00FF275C220A0D1A', x'0102', x'89504E470D0A1A0A00C328',
   '0000-00-00', '-838:59:59', '0000-00-00 00:00:00', '2025-03-30 01:30:00.123', 0,
   '1', 'a,c', '{"a": [1, 1.10, "x\\"y"]}', '123e4567-e89b-12d3-a456-426614174000', '::1',
   POINT(116.4, 39.9), ST_GeomFromText('POLYGON((0 0,1 0,1 1,0 0))', 4326)),
  (7, 9223372036854775807, 0, 0, 0, -0.25, 5e-324, 0, 0, 0, 1, '', 'a', '', '', '', '', '', '', '',
   '9999-12-31', '00:00:00.000001', '2025-01-00 23:59:59.999999', '0000-00-00 00:00:00', 2155,
   'x''y', '', 'null', NULL, NULL, NULL, NULL);
INSERT INTO kinds (id, word) VALUES (8, NULL), (9, 'NULL'), (10, '_binary ''x''');

CREATE TABLE `odd ``name` (`select` INT, `a b` VARCHAR(5), `名` TEXT) ENGINE=MyISAM;
INSERT INTO `odd ``name` VALUES (2, 'x', '甲'), (2, 'x', '甲'), (NULL, NULL, NULL);

CREATE TABLE parent (id INT PRIMARY KEY, favourite INT, CHECK (id > 0));
CREATE TABLE child (id INT PRIMARY KEY, parent_id INT NOT NULL, FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
INSERT INTO parent VALUES (1, 11), (2, NULL);
INSERT INTO child VALUES (10, 1), (11, 1);
ALTER TABLE parent ADD FOREIGN KEY (favourite) REFERENCES child (id) ON DELETE SET NULL;

CREATE TABLE pairs (a INT NOT NULL, b INT NOT NULL, KEY (a), KEY (b));
INSERT INTO pairs VALUES (1, 2), (1, 2), (2, 1);

CREATE TABLE computed (id INT PRIMARY KEY, n INT, doubled INT AS (n * 2) STORED, secret INT INVISIBLE, made DATE DEFAULT (CURDATE() + INTERVAL 1 DAY))
  PARTITION BY HASH (id) PARTITIONS 2;
INSERT INTO computed (id, n, secret, made) VALUES (1, 21, 5, '2025-01-01');

CREATE TABLE street (name VARCHAR(20) COLLATE utf8mb4_german2_ci PRIMARY KEY, kind ENUM('wide','narrow') NOT NULL);
INSERT INTO street VALUES ('Maße', 'wide'), ('Mase', 'no such member');

CREATE TABLE nothing (id INT PRIMARY KEY);
CREATE VIEW parents AS SELECT id FROM parent;
DELIMITER //
CREATE TRIGGER watch BEFORE INSERT ON nothing FOR EACH ROW BEGIN SET NEW.id = NEW.id; INSERT INTO pairs VALUES (0, 0); END //
CREATE PROCEDURE tidy() BEGIN DROP TABLE IF EXISTS parent; SELECT ';'; END //
CREATE FUNCTION one() RETURNS INT DETERMINISTIC RETURN 1 //
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM child //
DELIMITER ;
