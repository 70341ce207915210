-- One table in each layout. The queries are the same; only the keys differ:
--   HGETALL user_hash:1
--   GET user_json:1
--   GET user_columns:1:username

DROP TABLE IF EXISTS user_hash, user_json, user_columns;

CREATE TABLE user_hash (
  id       INT AUTO_INCREMENT PRIMARY KEY,
  username VARCHAR(40) NOT NULL UNIQUE,
  password VARCHAR(100),
  name     VARCHAR(40),
  surname  VARCHAR(40)
) COMMENT='relkey: layout=hash';

CREATE TABLE user_json (
  id       INT AUTO_INCREMENT PRIMARY KEY,
  username VARCHAR(40) NOT NULL UNIQUE,
  password VARCHAR(100),
  name     VARCHAR(40),
  surname  VARCHAR(40)
) COMMENT='relkey: layout=json';

CREATE TABLE user_columns (
  id       INT AUTO_INCREMENT PRIMARY KEY,
  username VARCHAR(40) NOT NULL UNIQUE,
  password VARCHAR(100),
  name     VARCHAR(40),
  surname  VARCHAR(40)
) COMMENT='relkey: layout=columns';

INSERT INTO user_hash (username, password, name, surname) VALUES
  ('user1', 'digest1', 'name1', 'surname1'),
  ('user2', 'digest2', 'name2', 'surname2'),
  ('user3', 'digest3', 'name3', NULL);
INSERT INTO user_json SELECT * FROM user_hash;
INSERT INTO user_columns SELECT * FROM user_hash;

SELECT * FROM user_hash WHERE id = 1;
SELECT name, surname FROM user_json WHERE username = 'user3';
SELECT COUNT(*) FROM user_columns;

-- The page after id 1, by offset and by cursor.
SELECT id, username FROM user_hash ORDER BY id LIMIT 20 OFFSET 1;
SELECT id, username FROM user_hash WHERE id > 1 ORDER BY id LIMIT 20;

SHOW REDIS KEYS FROM user_hash WHERE id = 1;
SHOW REDIS KEYS FROM user_json WHERE id = 1;
SHOW REDIS KEYS FROM user_columns WHERE id = 1;
