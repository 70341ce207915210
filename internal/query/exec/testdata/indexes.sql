CREATE TABLE item (id INT PRIMARY KEY, shop INT NOT NULL, name VARCHAR(20), colour VARCHAR(10), size CHAR(1),
  price DECIMAL(6,2), weight INT, KEY by_shop (shop, price), KEY (name), KEY (colour) USING HASH, KEY (size) USING HASH);
INSERT INTO item VALUES (1, 1, 'Anvil', 'black', 'L', 90, 50), (2, 1, 'apron', 'yellow', 'S', 12.5, 1),
  (3, 2, 'Bell', 'yellow', 'L', 12.5, 3), (4, 2, NULL, '', 'S', NULL, NULL), (10, 1, 'bolt', NULL, 'S', 0.1, 0);
CREATE TABLE shop (id INT PRIMARY KEY, city VARCHAR(20)) COMMENT='relkey: layout=json';
INSERT INTO shop VALUES (1, 'Oslo'), (2, 'Lima'), (3, 'Pune');

PLAN SELECT name FROM item WHERE id IN (10, 2, 2, 7) ORDER BY id DESC;
PLAN SELECT name FROM item WHERE id > 2 ORDER BY id LIMIT 2;
PLAN SELECT name FROM item ORDER BY id DESC LIMIT 2 OFFSET 1;
PLAN SELECT name FROM item WHERE name LIKE 'a%' ORDER BY name;
PLAN SELECT id, price FROM item WHERE shop = 1 AND price < 50 ORDER BY price DESC;
PLAN SELECT id FROM item WHERE (shop, price) > (1, 12.5) ORDER BY shop, price LIMIT 3;
PLAN SELECT id FROM item WHERE shop > 1 OR shop = 1 AND price > 12.5 ORDER BY shop, price LIMIT 3;
PLAN SELECT id FROM item WHERE name = 'bell' OR id = 1 OR colour = 'yellow' ORDER BY id;
PLAN SELECT id FROM item WHERE colour = 'yellow' AND size = 'S';
PLAN SELECT COUNT(*) FROM item WHERE colour = 'YELLOW';
PLAN SELECT shop, COUNT(*) FROM item GROUP BY shop LIMIT 1;

-- NULL and the empty text are different values.
SELECT id FROM item WHERE colour = '';
SELECT id FROM item WHERE colour IS NULL;
UPDATE item SET colour = NULL WHERE id = 3;
SELECT id FROM item WHERE colour = 'yellow';

-- A full scan says so. A number compared with text cannot use the text's index.
PLAN SELECT id FROM item WHERE weight > 1 AND name <> 'x';
PLAN SELECT id FROM item ORDER BY weight DESC LIMIT 1;
PLAN SELECT COUNT(*) FROM item WHERE name = 0;

PLAN SELECT i.name FROM item i JOIN shop s ON s.id = i.shop WHERE s.id = 1 ORDER BY i.price LIMIT 2;
PLAN SELECT s.city, i.id FROM shop s LEFT JOIN item i ON i.shop = s.id AND i.price > 10 ORDER BY s.id, i.id;
PLAN SELECT s.city, i.id FROM shop s JOIN item i ON i.weight + 1 = s.id + 1 ORDER BY 1;
PLAN SELECT city, (SELECT COUNT(*) FROM item WHERE shop = s.id), (SELECT MAX(price) FROM item WHERE shop = s.id) FROM shop s;
PLAN SELECT city FROM shop s WHERE NOT EXISTS (SELECT * FROM item WHERE shop = s.id);
PLAN SELECT name FROM item WHERE shop IN (SELECT id FROM shop WHERE id >= 2) ORDER BY id;
PLAN WITH totals AS (SELECT shop, SUM(price) AS total FROM item GROUP BY shop)
  SELECT city, total FROM shop JOIN totals ON totals.shop = shop.id ORDER BY total;

CREATE TABLE big (id BIGINT PRIMARY KEY, odd VARCHAR(20), KEY (odd) USING HASH);
INSERT INTO big VALUES (232787661235170481, 'a|b'), (232787661235170482, 'a:b'), (232787661235170483, 'a,b'),
  (232787661235170484, '*'), (5, '{a}'), (6, 'a b'), (7, 'a\0b'), (8, 'a');
SELECT odd FROM big WHERE id = 232787661235170482;
SELECT odd FROM big WHERE id > 232787661235170482 AND id < 232787661235170484;
SELECT a.id, COUNT(*) FROM big a JOIN big b USING (odd) GROUP BY a.id;
