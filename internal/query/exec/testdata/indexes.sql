CREATE TABLE item (id INT PRIMARY KEY, shop INT NOT NULL, name VARCHAR(20), colour VARCHAR(10), size CHAR(1),
  price DECIMAL(6,2), weight INT, KEY by_shop (shop, price), KEY (name), KEY (colour) USING HASH, KEY (size) USING HASH);
INSERT INTO item VALUES (1, 1, 'Anvil', 'black', 'L', 90, 50), (2, 1, 'apron', 'yellow', 'S', 12.5, 1),
  (3, 2, 'Bell', 'yellow', 'L', 12.5, 3), (4, 2, NULL, '', 'S', NULL, NULL), (10, 1, 'bolt', NULL, 'S', 0.1, 0);
    affected 5, id 0
CREATE TABLE shop (id INT PRIMARY KEY, city VARCHAR(20)) COMMENT='relkey: layout=json';
INSERT INTO shop VALUES (1, 'Oslo'), (2, 'Lima'), (3, 'Pune');
    affected 3, id 0

PLAN SELECT name FROM item WHERE id IN (10, 2, 2, 7) ORDER BY id DESC;
    Look up item by primary key (id IN (10, 2, 2, 7)), in order backwards
        check item.id IN (10, 2, 2, 7)
        > HMGET item:10 id shop name colour size price weight
        > HMGET item:7 id shop name colour size price weight
        > HMGET item:2 id shop name colour size price weight
    ----
    bolt
    apron
PLAN SELECT name FROM item WHERE id > 2 ORDER BY id LIMIT 2;
    Limit 2
      Scan item by primary key (id > 2), in order: 3 entries
          check item.id > 2
          > ZRANGE item:##rows "[a2\n" + BYLEX LIMIT 0 2
          > HMGET item:<id> name id
    ----
    Bell
    NULL
PLAN SELECT name FROM item ORDER BY id DESC LIMIT 2 OFFSET 1;
    Limit 2
      Scan item by primary key, in order backwards: 5 entries
          > EVAL_RO page.lua 1 item:##rows BYLEX - + 1 1 2
          > HMGET item:<id> name id
    ----
    NULL
    Bell
PLAN SELECT name FROM item WHERE name LIKE 'a%' ORDER BY name;
    Scan item by sorted index name (name LIKE 'a%'), in order: 2 entries
        check item.name LIKE 'a%'
        > ZRANGE item:#by:name [A (B BYLEX LIMIT 0 256
        > HMGET item:<id> name id
    ----
    Anvil
    apron
PLAN SELECT id, price FROM item WHERE shop = 1 AND price < 50 ORDER BY price DESC;
    Scan item by sorted index by_shop (shop = 1 AND price < 50), in order backwards, index only: 2 entries
        check item.shop = 1 AND item.price < 50
        > ZRANGE item:#by:by_shop "(a1\tb50\t" "[a1\t\x00\n" BYLEX REV LIMIT 0 256
    ----
    2 | 12.50
    10 | 0.10
PLAN SELECT id FROM item WHERE (shop, price) > (1, 12.5) ORDER BY shop, price LIMIT 3;
    Limit 3
      Scan item by sorted index by_shop ((shop, price) > (1, 12.5)), in order, index only: 3 entries
          check (item.shop, item.price) > (1, 12.5)
          > ZRANGE item:#by:by_shop "[a1\tb12.5\n" + BYLEX LIMIT 0 3
    ----
    1
    4
    3
PLAN SELECT id FROM item WHERE shop > 1 OR shop = 1 AND price > 12.5 ORDER BY shop, price LIMIT 3;
    Limit 3
      Scan item by the union of sorted index by_shop (shop > 1), sorted index by_shop (shop = 1 AND price > 12.5), in order, index only: 3 entries
          check item.shop > 1 OR (item.shop = 1 AND item.price > 12.5)
          > ZRANGE item:#by:by_shop "[a1\tb12.5\n" "(a1\n" BYLEX LIMIT 0 3
          > ZRANGE item:#by:by_shop "[a1\n" + BYLEX LIMIT 0 3
    ----
    1
    4
    3
PLAN SELECT id FROM item WHERE name = 'bell' OR id = 1 OR colour = 'yellow' ORDER BY id;
    Sort by item.id
      Scan item by the union of sorted index name (name = 'bell'), primary key (id = 1), set index colour (colour = 'yellow')
          check item.name = 'bell' OR item.id = 1 OR item.colour = 'yellow'
          > ZRANGE item:#by:name "[BELL\t" "(BELL\n" BYLEX LIMIT 0 128
          > SSCAN item:colour:yellow:id 0 COUNT 128
          > HMGET item:<id> name colour id
    ----
    1
    2
    3
PLAN SELECT id FROM item WHERE colour = 'yellow' AND size = 'S';
    Join, a batch at a time
      Set intersection: item(colour = 'yellow') AND item(size = 'S')
          > SCARD item:colour:yellow:id
          > SCARD item:size:s:id
          > SINTER item:colour:yellow:id item:size:s:id
      Look up item by primary key (id = member)
          check item.colour = 'yellow' AND item.size = 'S' AND item.id = member
          > HMGET item:<id> id shop name colour size price weight
    ----
    2
PLAN SELECT COUNT(*) FROM item WHERE colour = 'YELLOW';
    Count item by set index colour (colour = 'YELLOW')
        > SCARD item:colour:yellow:id
    ----
    2
PLAN SELECT shop, COUNT(*) FROM item GROUP BY shop LIMIT 1;
    Limit 1
      Aggregate COUNT(*) by item.shop, group by group
        Scan item by sorted index by_shop, in order, index only: 5 entries
            > ZRANGE item:#by:by_shop - + BYLEX LIMIT 0 2
    ----
    1 | 3

-- NULL and the empty text are different values.
SELECT id FROM item WHERE colour = '';
    4
SELECT id FROM item WHERE colour IS NULL;
    10
UPDATE item SET colour = NULL WHERE id = 3;
    affected 1, id 0
SELECT id FROM item WHERE colour = 'yellow';
    2

-- A full scan says so. A number compared with text cannot use the text's index.
PLAN SELECT id FROM item WHERE weight > 1 AND name <> 'x';
    Full scan of item by primary key: 5 entries
        check item.weight > 1 AND item.name <> 'x'
        > ZRANGE item:##rows - + BYLEX LIMIT 0 256
        > HMGET item:<id> name weight id
        to avoid the full scan: CREATE INDEX `by_weight` ON `item` (`weight`)
    ----
    1
    3
PLAN SELECT id FROM item ORDER BY weight DESC LIMIT 1;
    Limit 1
      Sort by item.weight DESC, keeping the top
        Full scan of item by primary key: 5 entries
            > ZRANGE item:##rows - + BYLEX LIMIT 0 256
            > HMGET item:<id> weight id
            to avoid the full scan: CREATE INDEX `by_weight` ON `item` (`weight`)
    ----
    1
PLAN SELECT COUNT(*) FROM item WHERE name = 0;
    Aggregate COUNT(*)
      Full scan of item by primary key: 5 entries
          check item.name = 0
          > ZRANGE item:##rows - + BYLEX LIMIT 0 256
          > HMGET item:<id> name id
    ----
    4

PLAN SELECT i.name FROM item i JOIN shop s ON s.id = i.shop WHERE s.id = 1 ORDER BY i.price LIMIT 2;
    Limit 2
      Join, a batch at a time
        Look up shop AS s by primary key (id = 1)
            check s.id = 1
            > GET shop:1
        Scan item AS i by sorted index by_shop (shop = s.id), in order
            check s.id = i.shop
            > ZRANGE item:#by:by_shop <min> <max> BYLEX LIMIT 0 <n>
            > HMGET item:<id> shop name price
    ----
    bolt
    apron
PLAN SELECT s.city, i.id FROM shop s LEFT JOIN item i ON i.shop = s.id AND i.price > 10 ORDER BY s.id, i.id;
    Sort by s.id, i.id, only among ties
      Join, a batch at a time
        Full scan of shop AS s by primary key, in order: 3 entries
            > ZRANGE shop:##rows - + BYLEX LIMIT 0 256
            > GET shop:<id>
        Outer join: keep the rows with no match
          Scan item AS i by sorted index by_shop (shop = s.id AND price > 10), index only
              check i.shop = s.id AND i.price > 10
              > ZRANGE item:#by:by_shop <min> <max> BYLEX LIMIT 0 <n>
    ----
    Oslo | 1
    Oslo | 2
    Lima | 3
    Pune | NULL
PLAN SELECT s.city, i.id FROM shop s JOIN item i ON i.weight + 1 = s.id + 1 ORDER BY 1;
    Sort by s.city
      Filter (i.weight + 1) = (s.id + 1)
        Join, a batch at a time
          Full scan of shop AS s by primary key: 3 entries
              > ZRANGE shop:##rows - + BYLEX LIMIT 0 256
              > GET shop:<id>
          Hash join on i.weight + 1 = s.id + 1, read once
            Full scan of item AS i by primary key: 5 entries
                > ZRANGE item:##rows - + BYLEX LIMIT 0 256
                > HMGET item:<id> weight id
    ----
    Oslo | 2
    Pune | 3
PLAN SELECT city, (SELECT COUNT(*) FROM item WHERE shop = s.id), (SELECT MAX(price) FROM item WHERE shop = s.id) FROM shop s;
    With subquery 2 (its value), a batch at a time
      With subquery 1 (its value), a batch at a time
        Full scan of shop AS s by primary key: 3 entries
            > ZRANGE shop:##rows - + BYLEX LIMIT 0 256
            > GET shop:<id>
        Subquery 1:
          Count item by sorted index by_shop (shop = s.id)
              > ZLEXCOUNT item:#by:by_shop <min> <max>
      Subquery 2:
        Aggregate MAX(item.price)
          Limit 1
            Scan item by sorted index by_shop (shop = s.id AND price IS NOT NULL), in order backwards, index only
                check item.shop = s.id AND (item.price IS NOT NULL)
                > ZRANGE item:#by:by_shop <max> <min> BYLEX REV LIMIT 0 <n>
    ----
    Oslo | 3 | 90.00
    Lima | 2 | 12.50
    Pune | 0 | NULL
PLAN SELECT city FROM shop s WHERE NOT EXISTS (SELECT * FROM item WHERE shop = s.id);
    Filter NOT (subquery 1)
      With subquery 1 (whether it has a row), a batch at a time
        Full scan of shop AS s by primary key: 3 entries
            > ZRANGE shop:##rows - + BYLEX LIMIT 0 256
            > GET shop:<id>
        Subquery 1:
          Scan item by sorted index by_shop (shop = s.id), index only
              check item.shop = s.id
              > ZRANGE item:#by:by_shop <min> <max> BYLEX LIMIT 0 <n>
    ----
    Pune
PLAN SELECT name FROM item WHERE shop IN (SELECT id FROM shop WHERE id >= 2) ORDER BY id;
    Sort by item.id
      Join, a batch at a time
        Distinct
          Scan shop by primary key (id >= 2), index only: 2 entries
              check shop.id >= 2
              > ZRANGE shop:##rows "[a2\t" + BYLEX LIMIT 0 256
        Scan item by sorted index by_shop (shop = member)
            check item.shop = member
            > ZRANGE item:#by:by_shop <min> <max> BYLEX LIMIT 0 <n>
            > HMGET item:<id> shop name
    ----
    Bell
    NULL
PLAN WITH totals AS (SELECT shop, SUM(price) AS total FROM item GROUP BY shop)
  SELECT city, total FROM shop JOIN totals ON totals.shop = shop.id ORDER BY total;
    Sort by totals.total
      Join, a batch at a time
        Derived table totals
          Sort by item.shop
            Aggregate SUM(item.price) by item.shop
              Full scan of item by primary key: 5 entries
                  > ZRANGE item:##rows - + BYLEX LIMIT 0 256
                  > HMGET item:<id> shop price
        Look up shop by primary key (id = totals.shop)
            check totals.shop = shop.id
            > GET shop:<id>
    ----
    Lima | 12.50
    Oslo | 102.60

CREATE TABLE big (id BIGINT PRIMARY KEY, odd VARCHAR(20), KEY (odd) USING HASH);
INSERT INTO big VALUES (232787661235170481, 'a|b'), (232787661235170482, 'a:b'), (232787661235170483, 'a,b'),
  (232787661235170484, '*'), (5, '{a}'), (6, 'a b'), (7, 'a\0b'), (8, 'a');
    affected 8, id 0
SELECT odd FROM big WHERE id = 232787661235170482;
    a:b
SELECT odd FROM big WHERE id > 232787661235170482 AND id < 232787661235170484;
    a,b
SELECT a.id, COUNT(*) FROM big a JOIN big b USING (odd) GROUP BY a.id;
    5 | 1
    6 | 1
    7 | 1
    8 | 1
    232787661235170481 | 1
    232787661235170482 | 1
    232787661235170483 | 1
    232787661235170484 | 1

-- A condition reaches into a derived table, and a selective EXISTS leads the way.
PLAN SELECT total FROM (SELECT shop, SUM(price) AS total FROM item GROUP BY shop) totals WHERE shop = 2;
    Filter totals.shop = 2
      Derived table totals
        Aggregate SUM(item.price) by item.shop, group by group
          Scan item by sorted index by_shop (shop = 2), index only: 2 entries
              check item.shop = 2
              > ZRANGE item:#by:by_shop "[a2\t" "(a2\n" BYLEX LIMIT 0 256
    ----
    12.50
SELECT id FROM (SELECT * FROM item ORDER BY id LIMIT 2) few WHERE shop = 2;
PLAN SELECT city FROM shop s WHERE EXISTS (SELECT * FROM item WHERE shop = s.id AND name = 'bell');
    Join, a batch at a time
      Distinct
        Scan item by sorted index name (name = 'bell'): 1 entry
            check item.name = 'bell'
            > ZRANGE item:#by:name "[BELL\t" "(BELL\n" BYLEX LIMIT 0 256
            > HMGET item:<id> shop name
      Look up shop AS s by primary key (id = member)
          check s.id = member
          > GET shop:<id>
    ----
    Lima
SELECT id FROM item WHERE name = 'bell' OR id IN (1, 10) ORDER BY id;
    1
    3
    10
PLAN SELECT n FROM (SELECT name, COUNT(*) AS n FROM item GROUP BY name) counts WHERE name = 'BELL';
    Filter counts.name = 'BELL'
      Derived table counts
        Aggregate COUNT(*) by item.name, group by group
          Scan item by sorted index name (name = 'BELL'): 1 entry
              check item.name = 'BELL'
              > ZRANGE item:#by:name "[BELL\t" "(BELL\n" BYLEX LIMIT 0 256
              > HMGET item:<id> name id
    ----
    1

-- A condition that drops the unmatched rows makes an outer join an inner one.
PLAN SELECT s.city FROM shop s LEFT JOIN item i ON i.shop = s.id WHERE i.name LIKE 'bel%';
    Join, a batch at a time
      Scan item AS i by sorted index name (name LIKE 'bel%'): 1 entry
          check i.name LIKE 'bel%'
          > ZRANGE item:#by:name [BEL (BEM BYLEX LIMIT 0 256
          > HMGET item:<id> shop name
      Look up shop AS s by primary key (id = i.shop)
          check i.shop = s.id
          > GET shop:<id>
    ----
    Lima
SELECT s.city FROM shop s LEFT JOIN item i ON i.shop = s.id WHERE i.name <=> NULL ORDER BY 1;
    Lima
    Pune
