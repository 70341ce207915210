CREATE TABLE author (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(60) NOT NULL UNIQUE);
CREATE TABLE book (
  id        INT PRIMARY KEY,
  title     VARCHAR(100) NOT NULL,
  author_id INT,
  sequel_of INT,
  price     DECIMAL(6,2),
  binding   ENUM('paper', 'cloth', 'audio'),
  weight    FLOAT,
  KEY by_author (author_id) USING HASH,
  KEY by_price (price) COMMENT 'relkey: kind=score',
  KEY by_title (title, price),
  KEY by_binding (binding) COMMENT 'relkey: kind=bitmap',
  FOREIGN KEY (author_id) REFERENCES author (id),
  FOREIGN KEY (sequel_of) REFERENCES book (id)
);
CREATE TABLE tag (name VARCHAR(20) NOT NULL, book_id INT NOT NULL, KEY (name), FOREIGN KEY (book_id) REFERENCES book (id));
CREATE TABLE `<b>odd &table=` (
  id     VARBINARY(8) PRIMARY KEY,
  big    BIGINT UNSIGNED,
  exact  DECIMAL(30,10),
  markup TEXT,
  absent TEXT,
  blank  TEXT,
  word   TEXT,
  broken TEXT
);

INSERT INTO author (name) VALUES ('Jane Austen'), ('Mary Shelley'), ('曹雪芹');
INSERT INTO book VALUES
  (1, 'Emma', 1, NULL, 8.50, 'paper', 0.1), (2, 'Persuasion', 1, 1, 7.25, 'cloth', 0.1), (3, 'Frankenstein', 2, NULL, 8.50, 'audio', NULL),
  (4, '红楼梦', 3, NULL, 21.80, 'cloth', 2.7), (5, 'emma', NULL, NULL, NULL, NULL, 0.3), (6, 'Sanditon', 1, NULL, 8.50, 'paper', 0.1),
  (10, 'Lady Susan', 1, NULL, NULL, 'audio', NULL), (11, 'The Watsons', 1, NULL, 3, 'paper', 1), (12, 'Juvenilia', 1, NULL, 3, NULL, 1);
INSERT INTO tag VALUES ('Classic', 1), ('Classic', 1), ('gothic', 3), ('classic', 3);
INSERT INTO `<b>odd &table=` VALUES
  (x'00FF', 18446744073709551615, 12345678901234567890.0123456789, '<img src=x onerror=alert(1)>', NULL, '', 'NULL', 'a\tb');
