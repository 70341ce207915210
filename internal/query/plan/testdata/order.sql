-- What an index's order saves: sorting, rows beyond a limit, and rows before an offset.
CREATE TABLE post (id INT PRIMARY KEY, author INT NOT NULL, day INT NOT NULL, likes INT, title TEXT,
  mood ENUM('sad', 'glad'), KEY (author, day), KEY (mood), KEY (likes) COMMENT 'relkey: kind=score');
ROWS 100000 post;

SELECT title FROM post ORDER BY id DESC LIMIT 10;
    Limit 10
      Scan post by primary(id) [], descending
SELECT title FROM post WHERE author = 1 ORDER BY day DESC LIMIT 10;
    Limit 10
      Scan post by sorted(author, day) [author = 1], descending
        filter: post.author = 1
SELECT title FROM post WHERE author = 1 ORDER BY author, day, id;
    Scan post by sorted(author, day) [author = 1], ascending
      filter: post.author = 1
SELECT title FROM post WHERE author IN (1, 2) ORDER BY day LIMIT 10;
    Limit 10
      Sort by post.day, top only
        Scan post by sorted(author, day) [author = 1|2]
          filter: post.author IN (1, 2)
SELECT title FROM post ORDER BY author, day DESC LIMIT 10;
    Limit 10
      Scan post by sorted(author, day) [], ascending, ties descending
SELECT title FROM post ORDER BY author, title LIMIT 10;
    Limit 10
      Sort by post.author, post.title, presorted by 1, top only
        Scan post by sorted(author, day) [], ascending
SELECT title FROM post ORDER BY likes DESC, id LIMIT 10;
    Limit 10
      Scan post by score(likes) [] and NULLs, descending, ties ascending
SELECT title FROM post ORDER BY title LIMIT 10;
    Limit 10
      Sort by post.title, top only
        Scan post by primary(id) []
          advice: CREATE INDEX `by_title` ON `post` (`title`)

-- An index does not hold an ENUM in the order of its members, nor a transaction's own writes.
SELECT title FROM post ORDER BY mood LIMIT 10;
    Limit 10
      Sort by post.mood, top only
        Scan post by primary(id) []
AFTER WRITES SELECT title FROM post ORDER BY id LIMIT 10;
    Limit 10
      Sort by post.id, top only
        Scan post by primary(id) []

-- An offset is taken by rank only if every entry is a row of the result.
SELECT title FROM post WHERE author = 1 ORDER BY day LIMIT 10 OFFSET 500;
    Limit 10
      Scan post by sorted(author, day) [author = 1], ascending, skip 500
        filter: post.author = 1
SELECT title FROM post WHERE author = 1 AND title <> '' ORDER BY day LIMIT 10 OFFSET 500;
    Limit 10 offset 500
      Scan post by sorted(author, day) [author = 1], ascending
        filter: post.author = 1 AND post.title <> ''

-- Groups that arrive together are not held in memory.
SELECT author, COUNT(*) FROM post GROUP BY author LIMIT 10;
    Limit 10
      Aggregate by post.author, streaming
        Scan post by sorted(author, day) [], ascending, covered
SELECT day, COUNT(*) FROM post GROUP BY day;
    Sort by post.day
      Aggregate by post.day
        Scan post by primary(id) []
SELECT DISTINCT title FROM post WHERE author = 1;
    Distinct
      Scan post by sorted(author, day) [author = 1]
        filter: post.author = 1
