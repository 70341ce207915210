-- The same statement takes another index when the sizes change.
CREATE TABLE item (id INT PRIMARY KEY, shop INT NOT NULL, brand INT NOT NULL, added INT NOT NULL, name TEXT,
  KEY (shop), KEY (brand), KEY (added));
ROWS 100000 item;

ROWS 20 item WHERE shop = 1;
ROWS 5000 item WHERE brand = 2;
SELECT name FROM item WHERE shop = 1 AND brand = 2;
    Scan item by sorted(shop) [shop = 1]
      filter: item.shop = 1 AND item.brand = 2
ROWS 9000 item WHERE shop = 1;
SELECT name FROM item WHERE shop = 1 AND brand = 2;
    Scan item by sorted(brand) [brand = 2]
      filter: item.shop = 1 AND item.brand = 2

-- An index that finds nearly every row costs more than the table, but is taken where a full scan is refused.
ROWS 99000 item WHERE shop = 1;
SELECT name FROM item WHERE shop = 1;
    Scan item by primary(id) []
      filter: item.shop = 1
WITHOUT FULL SCANS SELECT name FROM item WHERE shop = 1;
    Scan item by sorted(shop) [shop = 1]
      filter: item.shop = 1

-- With a limit, common rows are met soon in the wanted order. Rare ones are cheaper to sort.
ROWS 50000 item WHERE shop = 1;
SELECT name FROM item WHERE shop = 1 ORDER BY added LIMIT 10;
    Limit 10
      Scan item by sorted(added) [], ascending
        filter: item.shop = 1
        advice: CREATE INDEX `by_shop_added` ON `item` (`shop`, `added`)
ROWS 20 item WHERE shop = 1;
SELECT name FROM item WHERE shop = 1 ORDER BY added LIMIT 10;
    Limit 10
      Sort by item.added, top only
        Scan item by sorted(shop) [shop = 1]
          filter: item.shop = 1

-- Where no size is known, an equality is taken to be narrower than a range.
SELECT name FROM item WHERE added > 5 AND brand = 3;
    Scan item by sorted(brand) [brand = 3]
      filter: item.added > 5 AND item.brand = 3
