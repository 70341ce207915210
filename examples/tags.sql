-- Books and tags in two tables. The link table tag is a Redis set for each tag:
--   SINTER tag:tagname:ruby:book_id tag:tagname:web:book_id        2

DROP TABLE IF EXISTS tag, book;

CREATE TABLE book (
  id     INT PRIMARY KEY,
  name   VARCHAR(100) NOT NULL,
  author VARCHAR(60) NOT NULL
);

CREATE TABLE tag (
  tagname VARCHAR(40) NOT NULL,
  book_id INT NOT NULL,
  KEY (tagname),
  KEY (book_id)
);

INSERT INTO book VALUES
  (1, 'The Ruby Programming Language', 'David Flanagan'),
  (2, 'Agile Web Development with Rails', 'Sam Ruby'),
  (3, 'Programming Erlang', 'Joe Armstrong');
INSERT INTO tag VALUES ('ruby', 1), ('ruby', 2), ('web', 2), ('erlang', 3);

-- ruby and web: an intersection.
SELECT b.id, b.name FROM tag t1, tag t2, book b
WHERE t1.tagname = 'ruby' AND t2.tagname = 'web' AND t1.book_id = t2.book_id AND b.id = t1.book_id;

-- ruby but not web: a difference.
SELECT id, name FROM book
WHERE id IN (SELECT book_id FROM tag WHERE tagname = 'ruby')
  AND id NOT IN (SELECT book_id FROM tag WHERE tagname = 'web');

-- ruby or web: a union.
SELECT id, name FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname IN ('ruby', 'web')) ORDER BY id;

EXPLAIN SELECT b.id, b.name FROM tag t1, tag t2, book b
WHERE t1.tagname = 'ruby' AND t2.tagname = 'web' AND t1.book_id = t2.book_id AND b.id = t1.book_id;
