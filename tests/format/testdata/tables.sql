CREATE TABLE item (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(20) NOT NULL UNIQUE,
  colour VARCHAR(9) COLLATE utf8mb4_bin DEFAULT 'grey',
  price DECIMAL(7,2),
  weight DOUBLE,
  sold DATETIME(3),
  opens TIME,
  code VARBINARY(9),
  place POINT,
  tags JSON COMMENT 'relkey: type=list',
  KEY colour (colour) USING HASH,
  KEY tags (tags) USING HASH,
  KEY mixed (price, name, weight, sold, opens, code, colour),
  KEY recent (sold) COMMENT 'relkey: kind=score',
  SPATIAL KEY place (place)
);
CREATE TABLE doc (id VARCHAR(9) PRIMARY KEY, body JSON, data BLOB, state ENUM('new', 'old'), KEY (state)) COMMENT='relkey: layout=json';
CREATE TABLE cell (a INT, b DATE, note TEXT, PRIMARY KEY (a, b)) COMMENT='relkey: layout=columns keys=named';
CREATE TABLE label (name VARCHAR(9) NOT NULL, item BIGINT NOT NULL, PRIMARY KEY (name, item),
  FOREIGN KEY (item) REFERENCES item (id) ON DELETE CASCADE);
CREATE TABLE visit (who INT NOT NULL, item INT NOT NULL, KEY (who), KEY (item));
CREATE TABLE log (line TEXT);
CREATE TABLE session (token CHAR(4) PRIMARY KEY) COMMENT='relkey: ttl=876000h';
CREATE TABLE user (
  id INT AUTO_INCREMENT PRIMARY KEY,
  mail VARCHAR(40),
  UNIQUE (mail) COMMENT 'relkey: key=user:<mail:raw>:id',
  KEY (id) COMMENT 'relkey: kind=score key=user:zset member=user:<id>:hset'
) COMMENT='relkey: row=user:<id>:hset seq=user:id';
CREATE TABLE event (id INT AUTO_INCREMENT PRIMARY KEY, n INT, KEY (n)) PARTITION BY KEY (id) PARTITIONS 2;
CREATE TABLE apart (id INT PRIMARY KEY) COMMENT='relkey: group=own';

INSERT INTO event (n) VALUES (5);
INSERT INTO event (n) VALUES (6);
INSERT INTO event (n) VALUES (7);
INSERT INTO event (n) VALUES (8);
CREATE TABLE flag (id BIGINT PRIMARY KEY, state CHAR(3), KEY (state) COMMENT 'relkey: kind=bitmap');
INSERT INTO flag VALUES (-1, 'On'), (9, 'on'), (20003, NULL), (9223372036854770001, 'on');
INSERT INTO apart VALUES (1);
INSERT INTO item VALUES
  (1, 'Café: #1', 'Red', -12.5, 1e-7, '2013-09-26 10:00:00.250', '-01:02:03', x'00ff09', POINT(116.4, 39.9), '["a", "b,c"]'),
  (9007199254740993, '书', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO doc VALUES ('A/1', '{"n": 1.10}', x'00ff', 'old');
INSERT INTO cell VALUES (1, '2020-02-29', 'two\nlines'), (-2, '2020-03-01', NULL);
INSERT INTO label VALUES ('PHP', 1);
INSERT INTO visit VALUES (1, 2), (1, 2);
INSERT INTO log VALUES ('same'), ('same');
INSERT INTO session VALUES ('abcd');
INSERT INTO user (mail) VALUES ('Ann@example.com');
ALTER TABLE log RENAME COLUMN line TO message;
