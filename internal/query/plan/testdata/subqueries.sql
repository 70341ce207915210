CREATE TABLE shop (id INT PRIMARY KEY, city VARCHAR(20));
CREATE TABLE item (id INT PRIMARY KEY, shop INT NOT NULL, code INT NOT NULL, price INT, KEY (shop, price), KEY (code));
ROWS 10000 shop;
ROWS 1000000 item;
ROWS 3 item WHERE code = 5;

-- A selective IN or EXISTS leads, and the outer table is looked up.
SELECT city FROM shop WHERE id IN (SELECT shop FROM item WHERE code = 5);
    Join
      Distinct
        Compute
          Scan item by sorted(code) [code = 5]
            filter: item.code = 5
      Scan shop by primary(id) [id = member] lookup
        filter: shop.id = member
SELECT city FROM shop s WHERE EXISTS (SELECT * FROM item WHERE shop = s.id AND code = 5);
    Join
      Distinct
        Compute
          Scan item by sorted(code) [code = 5]
            filter: item.code = 5
      Scan s by primary(id) [id = member] lookup
        filter: s.id = member

-- Any other runs for a batch of outer rows, or once if it reads none of them.
SELECT city FROM shop s WHERE id < 9 AND NOT EXISTS (SELECT * FROM item WHERE shop = s.id);
    Filter NOT (subquery 1)
      Apply subquery 1
        Scan s by primary(id) [id < 9]
          filter: s.id < 9
        Scan item by sorted(shop, price) [shop = s.id], covered
          filter: item.shop = s.id
SELECT (SELECT COUNT(*) FROM item WHERE shop = s.id) FROM shop s WHERE id = 1;
    Apply subquery 1
      Scan s by primary(id) [id = 1] lookup
        filter: s.id = 1
      Count item by sorted(shop, price) [shop = s.id]
SELECT city FROM shop WHERE id = (SELECT shop FROM item WHERE id = 7);
    Join
      Apply subquery 1, once
        Scan item by primary(id) [id = 7] lookup
          filter: item.id = 7
      Scan shop by primary(id) [id = (subquery 1)] lookup
        filter: shop.id = (subquery 1)

-- A condition moves into a derived table, but not past a limit or onto an aggregate.
SELECT total FROM (SELECT shop, SUM(price) AS total FROM item GROUP BY shop) t WHERE shop = 2;
    Filter t.shop = 2
      Compute t
        Aggregate by item.shop, streaming
          Scan item by sorted(shop, price) [shop = 2], covered
            filter: item.shop = 2
SELECT shop FROM (SELECT shop, SUM(price) AS total FROM item GROUP BY shop) t WHERE total = 2;
    Filter t.total = 2
      Compute t
        Sort by item.shop
          Aggregate by item.shop
            Scan item by primary(id) []
SELECT id FROM (SELECT id, code FROM item ORDER BY id LIMIT 10) t WHERE code = 5;
    Filter t.code = 5
      Compute t
        Limit 10
          Scan item by primary(id) [], ascending
WITH cheap AS (SELECT id, code FROM item WHERE price < 9) SELECT id FROM cheap WHERE code = 5;
    Filter cheap.code = 5
      Compute cheap
        Scan item by sorted(code) [code = 5]
          filter: item.price < 9 AND item.code = 5

SELECT id FROM shop WHERE id = 1 UNION ALL SELECT id FROM item WHERE code = 5;
    Union all
      Compute
        Scan shop by primary(id) [id = 1] lookup
          filter: shop.id = 1
      Compute
        Scan item by sorted(code) [code = 5], covered
          filter: item.code = 5
