-- A small library: its rows, the Redis keys that hold them, and a query's plan.
--   go run ./cmd/relkey sql -f examples/library.sql

DROP TABLE IF EXISTS book, author;

CREATE TABLE author (
  id   INT AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(60) NOT NULL UNIQUE
);

CREATE TABLE book (
  id        INT AUTO_INCREMENT PRIMARY KEY,
  title     VARCHAR(100) NOT NULL,
  author_id INT NOT NULL,
  price     DECIMAL(6,2) NOT NULL,
  KEY by_author (author_id) USING HASH,
  KEY by_price (price) COMMENT 'relkey: kind=score',
  FOREIGN KEY (author_id) REFERENCES author (id)
);

INSERT INTO author (name) VALUES ('Jane Austen'), ('Mary Shelley'), ('曹雪芹');
INSERT INTO book (title, author_id, price) VALUES
  ('Emma', 1, 8.50), ('Persuasion', 1, 7.25), ('Frankenstein', 2, 9.00), ('红楼梦', 3, 21.80);

-- The rows.
SELECT b.title, a.name AS author, b.price
FROM book b JOIN author a ON a.id = b.author_id
ORDER BY b.price DESC;

-- The keys of one book. Any Redis client can read them.
SHOW REDIS KEYS FROM book WHERE id = 1;

-- How a join is answered from the indexes.
EXPLAIN SELECT b.title FROM author a JOIN book b ON b.author_id = a.id WHERE a.name = 'Jane Austen';
