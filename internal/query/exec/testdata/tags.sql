CREATE TABLE book (id INT PRIMARY KEY, name VARCHAR(40), author VARCHAR(20));
CREATE TABLE tag (tagname VARCHAR(20) NOT NULL, book_id INT NOT NULL, KEY (tagname), KEY (book_id));
INSERT INTO book VALUES (1, 'The Ruby Way', 'Hal'), (2, 'Ruby on Rails', 'Sam'), (3, 'Erlang', 'Joe');
    affected 3, id 0
INSERT INTO tag VALUES ('ruby', 1), ('ruby', 2), ('web', 2), ('erlang', 3);
    affected 4, id 0

PLAN SELECT b.id, b.name FROM tag t1, tag t2, book b
  WHERE t1.tagname = 'web' AND t2.tagname = 'ruby' AND t1.book_id = t2.book_id AND b.id = t1.book_id;
    Join, a batch at a time
      Set intersection: tag(tagname = 'web') AND tag(tagname = 'ruby')
          > SCARD tag:tagname:web:book_id
          > SCARD tag:tagname:ruby:book_id
          > SINTER tag:tagname:web:book_id tag:tagname:ruby:book_id
      Look up book AS b by primary key (id = member)
          > HMGET book:<id> id name author
      Scan tag AS t1 by primary key (tagname = 'web' AND book_id = b.id), index only
          check t1.tagname = 'web' AND b.id = t1.book_id AND t1.book_id = member
          > ZRANGE tag:##rows <min> <max> BYLEX LIMIT 0 <n>
      Scan tag AS t2 by primary key (tagname = 'ruby' AND book_id = t1.book_id), index only
          check t2.tagname = 'ruby' AND t1.book_id = t2.book_id
          > ZRANGE tag:##rows <min> <max> BYLEX LIMIT 0 <n>
    ----
    2 | Ruby on Rails
PLAN SELECT DISTINCT t1.book_id FROM tag t1 JOIN tag t2 USING (book_id) WHERE t1.tagname = 'web' AND t2.tagname = 'RUBY';
    Distinct
      Set intersection: tag(tagname = 'web') AND tag(tagname = 'RUBY')
          > SCARD tag:tagname:web:book_id
          > SCARD tag:tagname:ruby:book_id
          > SINTER tag:tagname:web:book_id tag:tagname:ruby:book_id
    ----
    2
PLAN SELECT id FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname = 'ruby')
  AND id NOT IN (SELECT book_id FROM tag WHERE tagname = 'web');
    Join, a batch at a time
      Set difference: tag(tagname = 'ruby') AND NOT tag(tagname = 'web')
          > SCARD tag:tagname:ruby:book_id
          > SCARD tag:tagname:web:book_id
          > SDIFF tag:tagname:ruby:book_id tag:tagname:web:book_id
      Look up book by primary key (id = member)
          check book.id = member
          > HMGET book:<id> id name author
    ----
    1
PLAN SELECT b.id FROM book b JOIN tag t ON t.book_id = b.id WHERE t.tagname = 'ruby'
  AND NOT EXISTS (SELECT 1 FROM tag w WHERE w.book_id = b.id AND w.tagname = 'web');
    Join, a batch at a time
      Set difference: tag(tagname = 'ruby') AND NOT tag(tagname = 'web')
          > SCARD tag:tagname:ruby:book_id
          > SCARD tag:tagname:web:book_id
          > SDIFF tag:tagname:ruby:book_id tag:tagname:web:book_id
      Look up book AS b by primary key (id = member)
          > HMGET book:<id> id name author
      Scan tag AS t by primary key (tagname = 'ruby' AND book_id = b.id), index only
          check t.book_id = b.id AND t.tagname = 'ruby' AND t.book_id = member
          > ZRANGE tag:##rows <min> <max> BYLEX LIMIT 0 <n>
    ----
    1
PLAN SELECT book_id FROM tag WHERE tagname = 'ruby' AND book_id NOT IN (SELECT book_id FROM tag WHERE tagname = 'web');
    Join, a batch at a time
      Set difference: tag(tagname = 'ruby') AND NOT tag(tagname = 'web')
          > SCARD tag:tagname:ruby:book_id
          > SCARD tag:tagname:web:book_id
          > SDIFF tag:tagname:ruby:book_id tag:tagname:web:book_id
      Scan tag by primary key (tagname = 'ruby' AND book_id = member), index only
          check tag.tagname = 'ruby' AND tag.book_id = member
          > ZRANGE tag:##rows <min> <max> BYLEX LIMIT 0 <n>
    ----
    1
PLAN SELECT DISTINCT b.id FROM book b, tag t WHERE t.book_id = b.id AND (t.tagname = 'ruby' OR t.tagname = 'web') ORDER BY b.id;
    Distinct
      Join, a batch at a time
        Set union: tag(tagname IN ('ruby', 'web')), in order
            > SCARD tag:tagname:ruby:book_id
            > SCARD tag:tagname:web:book_id
            > SUNION tag:tagname:ruby:book_id tag:tagname:web:book_id
        Look up book AS b by primary key (id = t.book_id)
            check t.book_id = b.id
            > HMGET book:<id> id name author
    ----
    1
    2
PLAN SELECT b.id FROM book b, tag t WHERE t.book_id = b.id AND t.tagname IN ('ruby', 'web') ORDER BY b.id;
    Join, a batch at a time
      Set union: tag(tagname IN ('ruby', 'web')), in order
          > SCARD tag:tagname:ruby:book_id
          > SCARD tag:tagname:web:book_id
          > SUNION tag:tagname:ruby:book_id tag:tagname:web:book_id
      Look up book AS b by primary key (id = member)
          > HMGET book:<id> id name author
      Scan tag AS t by set index book_id (book_id = b.id)
          check t.book_id = b.id AND (t.tagname IN ('ruby', 'web')) AND t.book_id = member
          > SSCAN tag:book_id:<book_id>:tagname 0 COUNT <n>
    ----
    1
    2
    2
PLAN SELECT id FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname = 'ruby')
  OR EXISTS (SELECT * FROM tag WHERE book_id = id AND tagname = 'web') ORDER BY id DESC LIMIT 5;
    Limit 5
      Join, a batch at a time
        Set union: tag(tagname = 'ruby') OR tag(tagname = 'web'), in order backwards
            > SCARD tag:tagname:ruby:book_id
            > SCARD tag:tagname:web:book_id
            > SUNION tag:tagname:ruby:book_id tag:tagname:web:book_id
        Look up book by primary key (id = member)
            check book.id = member
            > HMGET book:<id> id name author
    ----
    2
    1
PLAN SELECT book_id FROM tag WHERE tagname = 'ruby' UNION SELECT book_id FROM tag WHERE tagname = 'web';
    Set union: tag(tagname IN ('ruby', 'web'))
        > SCARD tag:tagname:ruby:book_id
        > SCARD tag:tagname:web:book_id
        > SUNION tag:tagname:ruby:book_id tag:tagname:web:book_id
    ----
    1
    2
PLAN SELECT b.* FROM book b JOIN tag t ON t.book_id = b.id WHERE t.tagname = 'ruby'
  UNION SELECT b.* FROM book b JOIN tag t ON t.book_id = b.id WHERE t.tagname = 'web';
    Distinct
      Join, a batch at a time
        Set union: tag(tagname IN ('ruby', 'web'))
            > SCARD tag:tagname:ruby:book_id
            > SCARD tag:tagname:web:book_id
            > SUNION tag:tagname:ruby:book_id tag:tagname:web:book_id
        Look up book AS b by primary key (id = t.book_id)
            check t.book_id = b.id
            > HMGET book:<id> id name author
    ----
    1 | The Ruby Way | Hal
    2 | Ruby on Rails | Sam
PLAN SELECT book_id FROM tag WHERE tagname = 'ruby' EXCEPT SELECT book_id FROM tag WHERE tagname = 'web';
    Set difference: tag(tagname = 'ruby') AND NOT tag(tagname = 'web')
        > SCARD tag:tagname:ruby:book_id
        > SCARD tag:tagname:web:book_id
        > SDIFF tag:tagname:ruby:book_id tag:tagname:web:book_id
    ----
    1
PLAN SELECT id FROM book WHERE id NOT IN (SELECT book_id FROM tag WHERE tagname = 'ruby');
    Set filter: book.id in NOT tag(tagname = 'ruby')
        > SMISMEMBER tag:tagname:ruby:book_id <members>
      Full scan of book by primary key, index only: 3 entries
          > ZRANGE book:##rows - + BYLEX LIMIT 0 256
    ----
    3

-- A repeated pair counts each time in a join, and once in a subquery.
INSERT INTO tag VALUES ('Ruby', 2), ('web', 2);
    affected 2, id 0
SELECT t1.tagname, t1.book_id FROM tag t1, tag t2 WHERE t1.tagname = 'ruby' AND t2.tagname = 'web' AND t1.book_id = t2.book_id
  ORDER BY BINARY t1.tagname;
    Ruby | 2
    Ruby | 2
    ruby | 2
    ruby | 2
SELECT COUNT(*) FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname = 'ruby');
    2
SELECT COUNT(*) FROM tag WHERE book_id = 2;
    4

-- Tags with a table of their own.
CREATE TABLE label (label_id INT PRIMARY KEY, title VARCHAR(20), KEY (title));
CREATE TABLE label_book (label_id INT NOT NULL, book_id INT NOT NULL, PRIMARY KEY (label_id, book_id));
INSERT INTO label VALUES (1, 'PHP'), (2, 'database'), (3, 'mysql');
    affected 3, id 0
INSERT INTO label_book VALUES (1, 1), (2, 2), (3, 2), (2, 3);
    affected 4, id 0
PLAN SELECT b.name FROM label l JOIN label_book lb USING (label_id) JOIN book b ON b.id = lb.book_id WHERE l.title = 'php';
    Join, a batch at a time
      Scan label AS l by sorted index title (title = 'php'): 1 entry
          check l.title = 'php'
          > ZRANGE label:#by:title "[PHP\t" "(PHP\n" BYLEX LIMIT 0 256
          > HMGET label:<label_id> title label_id
      Scan label_book AS lb by primary key (label_id = l.label_id), index only
          check l.label_id = lb.label_id
          > ZRANGE label_book:##rows <min> <max> BYLEX LIMIT 0 <n>
      Look up book AS b by primary key (id = lb.book_id)
          check b.id = lb.book_id
          > HMGET book:<id> id name author
    ----
    The Ruby Way
PLAN SELECT b.id FROM book b, label_book x, label_book y
  WHERE x.book_id = b.id AND y.book_id = b.id AND x.label_id = 2 AND y.label_id = 3 ORDER BY b.id LIMIT 20;
    Limit 20
      Join, a batch at a time
        Set intersection: label_book(label_id = 2) AND label_book(label_id = 3), in order
            > SCARD label_book:label_id:2:book_id
            > SCARD label_book:label_id:3:book_id
            > SINTER label_book:label_id:2:book_id label_book:label_id:3:book_id
        Look up book AS b by primary key (id = x.book_id)
            check x.book_id = b.id AND y.book_id = b.id
            > HMGET book:<id> id name author
    ----
    2
PLAN SELECT x.book_id FROM label l, label m, label_book x, label_book y
  WHERE l.title = 'database' AND m.title = 'mysql' AND x.label_id = l.label_id AND y.label_id = m.label_id AND x.book_id = y.book_id;
    Join, a batch at a time
      Set intersection: label_book(label_id = l.label_id) AND label_book(label_id = m.label_id)
          > SCARD label_book:label_id:2:book_id
          > SCARD label_book:label_id:3:book_id
          > SINTER label_book:label_id:2:book_id label_book:label_id:3:book_id
        Scan label AS l by sorted index title (title = 'database'): 1 entry
            check l.title = 'database'
            > ZRANGE label:#by:title "[DATABASE\t" "(DATABASE\n" BYLEX LIMIT 0 256
            > HMGET label:<label_id> title label_id
        Scan label AS m by sorted index title (title = 'mysql'): 1 entry
            check m.title = 'mysql'
            > ZRANGE label:#by:title "[MYSQL\t" "(MYSQL\n" BYLEX LIMIT 0 256
            > HMGET label:<label_id> title label_id
      Cross join, read once
        Scan label AS l by sorted index title (title = 'database'): 1 entry
            check l.title = 'database'
            > ZRANGE label:#by:title "[DATABASE\t" "(DATABASE\n" BYLEX LIMIT 0 256
            > HMGET label:<label_id> title label_id
      Cross join, read once
        Scan label AS m by sorted index title (title = 'mysql'): 1 entry
            check m.title = 'mysql'
            > ZRANGE label:#by:title "[MYSQL\t" "(MYSQL\n" BYLEX LIMIT 0 256
            > HMGET label:<label_id> title label_id
      Look up label_book AS x by primary key (label_id = l.label_id AND book_id = member)
          check x.label_id = l.label_id AND x.book_id = member
          > ZRANGE label_book:##rows <min> <max> BYLEX LIMIT 0 <n>
      Look up label_book AS y by primary key (label_id = m.label_id AND book_id = x.book_id)
          check y.label_id = m.label_id AND x.book_id = y.book_id
          > ZRANGE label_book:##rows <min> <max> BYLEX LIMIT 0 <n>
    ----
    2
PLAN SELECT id FROM book WHERE id IN (SELECT book_id FROM label_book JOIN label USING (label_id) WHERE title = 'database')
  AND id NOT IN (SELECT book_id FROM label_book WHERE label_id = (SELECT label_id FROM label WHERE title = 'mysql'));
    Join, a batch at a time
      Set difference: label_book(label_id = label.label_id) AND NOT label_book(label_id = (subquery 3))
          > SCARD label_book:label_id:2:book_id
          > SCARD label_book:label_id:3:book_id
          > SDIFF label_book:label_id:2:book_id label_book:label_id:3:book_id
        Scan label by sorted index title (title = 'database'): 1 entry
            check label.title = 'database'
            > ZRANGE label:#by:title "[DATABASE\t" "(DATABASE\n" BYLEX LIMIT 0 256
            > HMGET label:<label_id> title label_id
        With subquery 3 (its value), run once
          Subquery 3:
            Scan label by sorted index title (title = 'mysql'): 1 entry
                check label.title = 'mysql'
                > ZRANGE label:#by:title "[MYSQL\t" "(MYSQL\n" BYLEX LIMIT 0 2
                > HMGET label:<label_id> title label_id
      Look up book by primary key (id = member)
          check book.id = member
          > HMGET book:<id> id name author
    ----
    3

-- A link table is still read where more than its member is needed.
SELECT * FROM (SELECT x.label_id, x.book_id FROM label_book x JOIN label_book y USING (book_id) WHERE y.label_id = 3) d WHERE label_id = 2;
    2 | 2
SELECT DISTINCT label_id FROM label_book WHERE (label_id, book_id) IN ((2, 2), (3, 2)) ORDER BY 1;
    2
    3
SELECT id, 3 IN (SELECT b.id UNION (SELECT id FROM book ORDER BY id LIMIT 2, 1)) FROM book b;
    1 | 1
    2 | 1
    3 | 1
