-- Conditions on sets and bitmaps are combined before any row is read.
CREATE TABLE book (id INT PRIMARY KEY, title TEXT, lang CHAR(2) NOT NULL, cover CHAR(4) NOT NULL,
  state INT NOT NULL, shelf INT NOT NULL, KEY (lang) USING HASH, KEY (cover) USING HASH,
  KEY (state) COMMENT 'relkey: kind=bitmap', KEY (shelf) COMMENT 'relkey: kind=bitmap');
CREATE TABLE tag (name VARCHAR(20) NOT NULL, book INT NOT NULL, PRIMARY KEY (name, book)) COMMENT 'relkey: layout=link';
ROWS 100000 book;
ROWS 300000 tag;
ROWS 20000 book WHERE lang = 'en';
ROWS 20000 book WHERE cover = 'hard';
ROWS 30000 book WHERE state = 1;
ROWS 30000 book WHERE shelf = 2;
ROWS 5000 tag WHERE name = 'go';
ROWS 8000 tag WHERE name = 'web';

SELECT title FROM book WHERE lang = 'en' AND cover = 'hard';
    Join
      SetScan AND{book set(lang) [lang = 'en'], book set(cover) [cover = 'hard']}
      Scan book by primary(id) [id = member] lookup
        filter: book.lang = 'en' AND book.cover = 'hard' AND book.id = member
SELECT title FROM book WHERE state = 1 AND shelf = 2 ORDER BY id DESC LIMIT 10;
    Limit 10
      Join, ordered
        SetScan AND{book bitmap(state) [state = 1], book bitmap(shelf) [shelf = 2]}, descending
        Scan book by primary(id) [id = member] lookup
          filter: book.state = 1 AND book.shelf = 2 AND book.id = member
SELECT COUNT(*) FROM book WHERE state = 1 AND shelf <> 2;
    Count AND{book bitmap(state) [state = 1], NOT{book bitmap(shelf) [shelf = 2]}}

-- Intersection, union and difference of tags, however they are written.
SELECT b.title FROM book b, tag x, tag y WHERE x.book = b.id AND y.book = b.id AND x.name = 'go' AND y.name = 'web';
    Join
      SetScan AND{tag set(name) [name = 'go'], tag set(name) [name = 'web']}
      Scan b by primary(id) [id = x.book] lookup
        filter: x.book = b.id AND y.book = b.id
SELECT title FROM book WHERE id IN (SELECT book FROM tag WHERE name = 'go')
  OR EXISTS (SELECT * FROM tag WHERE book = id AND name = 'web');
    Join
      SetScan AND{OR{tag set(name) [name = 'go'], tag set(name) [name = 'web']}}
      Scan book by primary(id) [id = member] lookup
        filter: book.id = member
SELECT title FROM book WHERE id IN (SELECT book FROM tag WHERE name = 'go')
  AND id NOT IN (SELECT book FROM tag WHERE name = 'web');
    Join
      SetScan AND{tag set(name) [name = 'go'], NOT{tag set(name) [name = 'web']}}
      Scan book by primary(id) [id = member] lookup
        filter: book.id = member
SELECT book FROM tag WHERE name = 'go' UNION SELECT book FROM tag WHERE name = 'web';
    SetScan OR{tag set(name) [name = 'go'|'web']}
SELECT book FROM tag WHERE name = 'go' EXCEPT SELECT book FROM tag WHERE name = 'web';
    SetScan AND{tag set(name) [name = 'go'], NOT{tag set(name) [name = 'web']}}

-- The members of a bare NOT cannot be listed, so it only filters.
SELECT title FROM book WHERE id NOT IN (SELECT book FROM tag WHERE name = 'go');
    SetFilter book.id in NOT{tag set(name) [name = 'go']}
      Scan book by primary(id) []

-- The server's sets lack a transaction's own writes.
AFTER WRITES SELECT title FROM book WHERE lang = 'en' AND cover = 'hard';
    Scan book by set(lang) [lang = 'en']
      filter: book.lang = 'en' AND book.cover = 'hard'
