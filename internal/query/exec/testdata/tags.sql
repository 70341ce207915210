CREATE TABLE book (id INT PRIMARY KEY, name VARCHAR(40), author VARCHAR(20));
CREATE TABLE tag (tagname VARCHAR(20) NOT NULL, book_id INT NOT NULL, KEY (tagname), KEY (book_id));
INSERT INTO book VALUES (1, 'The Ruby Way', 'Hal'), (2, 'Ruby on Rails', 'Sam'), (3, 'Erlang', 'Joe');
INSERT INTO tag VALUES ('ruby', 1), ('ruby', 2), ('web', 2), ('erlang', 3);

PLAN SELECT b.id, b.name FROM tag t1, tag t2, book b
  WHERE t1.tagname = 'web' AND t2.tagname = 'ruby' AND t1.book_id = t2.book_id AND b.id = t1.book_id;
PLAN SELECT DISTINCT t1.book_id FROM tag t1 JOIN tag t2 USING (book_id) WHERE t1.tagname = 'web' AND t2.tagname = 'RUBY';
PLAN SELECT id FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname = 'ruby')
  AND id NOT IN (SELECT book_id FROM tag WHERE tagname = 'web');
PLAN SELECT b.id FROM book b JOIN tag t ON t.book_id = b.id WHERE t.tagname = 'ruby'
  AND NOT EXISTS (SELECT 1 FROM tag w WHERE w.book_id = b.id AND w.tagname = 'web');
PLAN SELECT book_id FROM tag WHERE tagname = 'ruby' AND book_id NOT IN (SELECT book_id FROM tag WHERE tagname = 'web');
PLAN SELECT DISTINCT b.id FROM book b, tag t WHERE t.book_id = b.id AND (t.tagname = 'ruby' OR t.tagname = 'web') ORDER BY b.id;
PLAN SELECT b.id FROM book b, tag t WHERE t.book_id = b.id AND t.tagname IN ('ruby', 'web') ORDER BY b.id;
PLAN SELECT id FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname = 'ruby')
  OR EXISTS (SELECT * FROM tag WHERE book_id = id AND tagname = 'web') ORDER BY id DESC LIMIT 5;
PLAN SELECT book_id FROM tag WHERE tagname = 'ruby' UNION SELECT book_id FROM tag WHERE tagname = 'web';
PLAN SELECT b.* FROM book b JOIN tag t ON t.book_id = b.id WHERE t.tagname = 'ruby'
  UNION SELECT b.* FROM book b JOIN tag t ON t.book_id = b.id WHERE t.tagname = 'web';
PLAN SELECT book_id FROM tag WHERE tagname = 'ruby' EXCEPT SELECT book_id FROM tag WHERE tagname = 'web';
PLAN SELECT id FROM book WHERE id NOT IN (SELECT book_id FROM tag WHERE tagname = 'ruby');

-- A repeated pair counts each time in a join, and once in a subquery.
INSERT INTO tag VALUES ('Ruby', 2), ('web', 2);
SELECT t1.tagname, t1.book_id FROM tag t1, tag t2 WHERE t1.tagname = 'ruby' AND t2.tagname = 'web' AND t1.book_id = t2.book_id
  ORDER BY BINARY t1.tagname;
SELECT COUNT(*) FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname = 'ruby');
SELECT COUNT(*) FROM tag WHERE book_id = 2;

-- Tags with a table of their own.
CREATE TABLE label (label_id INT PRIMARY KEY, title VARCHAR(20), KEY (title));
CREATE TABLE label_book (label_id INT NOT NULL, book_id INT NOT NULL, PRIMARY KEY (label_id, book_id));
INSERT INTO label VALUES (1, 'PHP'), (2, 'database'), (3, 'mysql');
INSERT INTO label_book VALUES (1, 1), (2, 2), (3, 2), (2, 3);
PLAN SELECT b.name FROM label l JOIN label_book lb USING (label_id) JOIN book b ON b.id = lb.book_id WHERE l.title = 'php';
PLAN SELECT b.id FROM book b, label_book x, label_book y
  WHERE x.book_id = b.id AND y.book_id = b.id AND x.label_id = 2 AND y.label_id = 3 ORDER BY b.id LIMIT 20;
PLAN SELECT x.book_id FROM label l, label m, label_book x, label_book y
  WHERE l.title = 'database' AND m.title = 'mysql' AND x.label_id = l.label_id AND y.label_id = m.label_id AND x.book_id = y.book_id;
PLAN SELECT id FROM book WHERE id IN (SELECT book_id FROM label_book JOIN label USING (label_id) WHERE title = 'database')
  AND id NOT IN (SELECT book_id FROM label_book WHERE label_id = (SELECT label_id FROM label WHERE title = 'mysql'));
