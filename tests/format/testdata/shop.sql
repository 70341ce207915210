CREATE TABLE kinds (
  id BIGINT UNSIGNED PRIMARY KEY COMMENT 'a remark',
  yes TINYINT(1),
  small SMALLINT,
  medium MEDIUMINT,
  bits BIT(9),
  ratio FLOAT,
  huge DECIMAL(40,0),
  pair BINARY(2) DEFAULT x'ff00',
  stamp TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  born YEAR,
  opens TIME(1),
  toppings SET('a', 'b', 'c'),
  shape GEOMETRY,
  tag UUID,
  exact VARCHAR(9) COLLATE utf8mb4_nopad_bin,
  folded VARCHAR(9) COLLATE utf8mb4_general_ci,
  KEY sorted (yes, small, medium, bits, ratio, huge, pair, stamp, born, toppings, tag, exact, folded) COMMENT 'a remark',
  UNIQUE spelled (ratio, huge, pair, stamp, born, opens, toppings, tag, exact, folded),
  KEY (opens) COMMENT 'relkey: kind=score'
) COLLATE=utf8mb4_bin COMMENT='a remark';
INSERT INTO kinds VALUES (18446744073709551615, 1, -3, 70000, 257, -0.5, -123456789012345678901234567890, x'ff00', '2020-02-29 12:00:00', 1999,
  '-00:00:01.5', 'c,a', POINT(1, 2), '123e4567-e89b-12d3-a456-426614174000', x'610920', x'61200162');

CREATE TABLE shelf (genre VARCHAR(9) NOT NULL, book INT NOT NULL, PRIMARY KEY (genre, book), KEY (genre) COMMENT 'relkey: kind=bitmap');
INSERT INTO shelf VALUES ('sf', 10001);
CREATE TABLE note (id INT PRIMARY KEY, tags JSON COMMENT 'relkey: type=list', KEY (tags) COMMENT 'relkey: kind=bitmap') COMMENT='relkey: ttl=rows';
INSERT INTO note VALUES (1, '["x", "Y"]');

CREATE TABLE owner (id INT PRIMARY KEY) COMMENT='relkey: group=pets';
CREATE TABLE pet (id INT PRIMARY KEY, owner INT, FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE SET NULL ON UPDATE CASCADE) COMMENT='relkey: group=pets';
INSERT INTO owner VALUES (7);
INSERT INTO pet VALUES (1, 7);

CREATE TABLE orders (id INT AUTO_INCREMENT, who VARCHAR(9), PRIMARY KEY (who, id)) COMMENT='relkey: group=sales' PARTITION BY KEY (who) PARTITIONS 3;
INSERT INTO orders (who) VALUES ('ann');
INSERT INTO orders (who) VALUES ('bo');

-- A renamed table keeps its name in keys, so the next of that name gets a suffix.
CREATE TABLE old (id INT PRIMARY KEY);
INSERT INTO old VALUES (1);
RENAME TABLE old TO renamed;
CREATE TABLE old (id INT PRIMARY KEY);
INSERT INTO old VALUES (2);
