-- Each way to read one table.
CREATE TABLE item (id INT PRIMARY KEY, code VARCHAR(9), shop INT NOT NULL, price INT, name VARCHAR(20),
  colour VARCHAR(9), state INT NOT NULL, points INT, place POINT NOT NULL, weight INT,
  UNIQUE KEY (code), KEY (shop, price), KEY (name), KEY (colour) USING HASH,
  KEY (state) COMMENT 'relkey: kind=bitmap', KEY (points) COMMENT 'relkey: kind=score', SPATIAL KEY (place));
ROWS 100000 item;

-- Primary and unique keys. A unique index holds no NULL.
SELECT name FROM item WHERE id = 7;
    Scan item by primary(id) [id = 7] lookup
      filter: item.id = 7
SELECT name FROM item WHERE id IN (7, 8);
    Scan item by primary(id) [id = 7|8] lookup
      filter: item.id IN (7, 8)
SELECT name FROM item WHERE id BETWEEN 7 AND 9;
    Scan item by primary(id) [id >= 7 AND id <= 9]
      filter: item.id BETWEEN 7 AND 9
SELECT name FROM item WHERE code = 'a' AND shop = 1;
    Scan item by unique(code) [code = 'a'] lookup
      filter: item.code = 'a' AND item.shop = 1
SELECT name FROM item WHERE code IS NULL;
    Scan item by primary(id) []
      filter: item.code IS NULL
      advice: CREATE INDEX `by_code` ON `item` (`code`)

-- A sorted index serves its leading columns, and covers those that it stores exactly.
SELECT id, price FROM item WHERE shop = 1 AND price < 50;
    Scan item by sorted(shop, price) [shop = 1 AND price < 50], covered
      filter: item.shop = 1 AND item.price < 50
SELECT name FROM item WHERE (shop, price) > (1, 50);
    Scan item by sorted(shop, price) [shop,price > 1,50]
      filter: (item.shop, item.price) > (1, 50)
SELECT name FROM item WHERE name LIKE 'a%';
    Scan item by sorted(name) [name LIKE 'a%']
      filter: item.name LIKE 'a%'
SELECT id FROM item WHERE name IS NULL;
    Scan item by sorted(name) [name = NULL]
      filter: item.name IS NULL
SELECT name FROM item WHERE price = 50;
    Scan item by primary(id) []
      filter: item.price = 50
      advice: CREATE INDEX `by_price` ON `item` (`price`)

-- Sets and bitmaps serve equality alone.
SELECT name FROM item WHERE colour = 'red';
    Scan item by set(colour) [colour = 'red']
      filter: item.colour = 'red'
SELECT name FROM item WHERE colour IN ('red', 'blue');
    Join
      SetScan AND{item set(colour) [colour = 'red'|'blue']}
      Scan item by primary(id) [id = member] lookup
        filter: (item.colour IN ('red', 'blue')) AND item.id = member
SELECT name FROM item WHERE colour > 'red';
    Scan item by primary(id) []
      filter: item.colour > 'red'
      advice: CREATE INDEX `by_colour` ON `item` (`colour`)
SELECT name FROM item WHERE state = 2;
    Scan item by bitmap(state) [state = 2]
      filter: item.state = 2

-- Scores and places.
SELECT name FROM item WHERE points >= 90;
    Scan item by score(points) [points >= 90]
      filter: item.points >= 90
SELECT name FROM item WHERE ST_Distance_Sphere(place, POINT(10, 50)) <= 300;
    Scan item by geo(place) [near POINT(10, 50) within 300]
      filter: ST_DISTANCE_SPHERE(item.place, POINT(10, 50)) <= 300
SELECT name FROM item ORDER BY ST_Distance_Sphere(place, POINT(10, 50)) LIMIT 3;
    Limit 3
      Scan item by geo(place) [near POINT(10, 50)], ascending

-- Without a geo index, one is advised.
CREATE TABLE plain (id INT PRIMARY KEY, place POINT NOT NULL);
SELECT id FROM plain ORDER BY ST_Distance_Sphere(place, POINT(10, 50)) LIMIT 3;
    Limit 3
      Sort by ST_DISTANCE_SPHERE(plain.place, POINT(10, 50)), top only
        Scan plain by primary(id) []
          advice: CREATE SPATIAL INDEX `by_place` ON `plain` (`place`)

-- An OR needs a path for each alternative.
SELECT name FROM item WHERE id = 1 OR name = 'bell' OR colour = 'red';
    Scan item by primary(id) [id = 1] lookup or sorted(name) [name = 'bell'] or set(colour) [colour = 'red']
      filter: item.id = 1 OR item.name = 'bell' OR item.colour = 'red'
SELECT name FROM item WHERE id = 1 OR weight = 2;
    Scan item by primary(id) []
      filter: item.id = 1 OR item.weight = 2

-- No index serves a function of its column, text that is compared as a number, or a value that changes.
SELECT name FROM item WHERE id + 1 = 7;
    Scan item by primary(id) []
      filter: (item.id + 1) = 7
SELECT id FROM item WHERE name = 0;
    Scan item by primary(id) []
      filter: item.name = 0
SELECT name FROM item WHERE id = FLOOR(RAND() * 9);
    Scan item by primary(id) []
      filter: item.id = FLOOR(RAND() * 9)

-- Counts and extremes come from an index, unless a filter or the transaction's own writes could change them.
SELECT COUNT(*) FROM item;
    Count item by primary(id) []
SELECT COUNT(*) FROM item WHERE shop = 1;
    Count item by sorted(shop, price) [shop = 1]
SELECT COUNT(*) FROM item WHERE shop = 1 AND weight = 2;
    Aggregate
      Scan item by sorted(shop, price) [shop = 1]
        filter: item.shop = 1 AND item.weight = 2
AFTER WRITES SELECT COUNT(*) FROM item WHERE shop = 1;
    Aggregate
      Scan item by sorted(shop, price) [shop = 1]
        filter: item.shop = 1
SELECT MAX(price) FROM item WHERE shop = 1;
    Aggregate
      Limit 1
        Scan item by sorted(shop, price) [shop = 1 AND price > NULL], descending, covered
          filter: item.shop = 1 AND (item.price IS NOT NULL)

-- A write to one row by its key needs no read, unless it asks more of the row than the script can work out.
UPDATE item SET weight = weight + 1 WHERE id = 7;
    Update item, blind, one row by primary(id) [id = 7] lookup
UPDATE item SET weight = weight * 2 WHERE id = 7;
    Update item, blind, one row by primary(id) [id = 7] lookup
UPDATE item SET weight = weight / 2 WHERE id = 7;
    Update item
      Scan item by primary(id) [id = 7] lookup
        filter: item.id = 7
DELETE FROM item WHERE code = 'a';
    Delete item, blind, one row by unique(code) [code = 'a'] lookup
DELETE FROM item WHERE code = 'a' AND weight = 2;
    Delete item, blind, one row by unique(code) [code = 'a'] lookup
