CREATE TABLE customer (id INT PRIMARY KEY, city INT NOT NULL, name VARCHAR(20), KEY (city));
CREATE TABLE sale (id INT PRIMARY KEY, customer INT NOT NULL, product INT NOT NULL, day INT NOT NULL, note VARCHAR(20),
  KEY (customer), KEY (product), KEY (day));
CREATE TABLE product (id INT PRIMARY KEY, name VARCHAR(20));
ROWS 100000 customer;
ROWS 1000000 sale;
ROWS 2000 product;

-- A join starts where the fewest rows are, wherever that table is written.
ROWS 10 customer WHERE city = 1;
ROWS 3000 sale WHERE day = 5;
SELECT s.note, c.name FROM sale s JOIN customer c ON c.id = s.customer WHERE c.city = 1 AND s.day = 5;
    Join
      Scan c by sorted(city) [city = 1]
        filter: c.city = 1
      Scan s by sorted(customer) [customer = c.id]
        filter: c.id = s.customer AND s.day = 5
ROWS 50000 customer WHERE city = 1;
SELECT s.note, c.name FROM sale s JOIN customer c ON c.id = s.customer WHERE c.city = 1 AND s.day = 5;
    Join
      Scan s by sorted(day) [day = 5]
        filter: s.day = 5
      Scan c by primary(id) [id = s.customer] lookup
        filter: c.id = s.customer AND c.city = 1
SELECT c.name, p.name FROM customer c, product p, sale s WHERE c.id = s.customer AND p.id = s.product AND s.id = 9;
    Join
      Scan s by primary(id) [id = 9] lookup
        filter: s.id = 9
      Scan c by primary(id) [id = s.customer] lookup
        filter: c.id = s.customer
      Scan p by primary(id) [id = s.product] lookup
        filter: p.id = s.product

-- A constant passes along an equality.
SELECT s.note FROM sale s JOIN customer c ON c.id = s.customer WHERE s.customer = 7;
    Join
      Scan c by primary(id) [id = 7] lookup
      Scan s by sorted(customer) [customer = c.id]
        filter: c.id = s.customer AND s.customer = 7

-- With a limit, the table that gives the order leads. The other is too large to hash.
ROWS 500000 customer;
SELECT c.name FROM customer c JOIN sale s ON c.id = s.customer ORDER BY s.day DESC LIMIT 10;
    Limit 10
      Join, ordered
        Scan s by sorted(day) [], descending
        Scan c by primary(id) [id = s.customer] lookup
          filter: c.id = s.customer

-- A table is read once and hashed if no index serves the join.
ROWS 100000 customer;
SELECT c.id FROM customer c JOIN product p ON p.name = c.name;
    Filter p.name = c.name
      Join
        Scan c by primary(id) []
        Hash on p.name = c.name
          Scan p by primary(id) []
            advice: CREATE INDEX `by_name` ON `product` (`name`)

-- An outer join keeps its order, unless a condition drops the rows that it would add.
SELECT s.note, p.name FROM sale s LEFT JOIN product p ON p.id = s.product;
    Join
      Scan s by primary(id) []
      Optional
        Scan p by primary(id) [id = s.product] lookup
          filter: p.id = s.product
SELECT c.name FROM customer c LEFT JOIN sale s ON s.customer = c.id AND s.id = 9;
    Join
      Scan c by primary(id) []
      Optional
        Filter s.customer = c.id
          Hash on s.customer = c.id
            Scan s by primary(id) [id = 9] lookup
              filter: s.id = 9
SELECT c.name FROM customer c LEFT JOIN sale s ON s.customer = c.id WHERE s.id = 9;
    Join
      Scan s by primary(id) [id = 9] lookup
        filter: s.id = 9
      Scan c by primary(id) [id = s.customer] lookup
        filter: s.customer = c.id
SELECT c.name FROM customer c LEFT JOIN sale s ON s.customer = c.id WHERE s.id IS NULL AND c.id < 9;
    Filter s.id IS NULL
      Join
        Scan c by primary(id) [id < 9]
          filter: c.id < 9
        Optional
          Scan s by sorted(customer) [customer = c.id], covered
            filter: s.customer = c.id
SELECT c.name FROM customer c LEFT JOIN sale s ON s.customer = c.id WHERE s.note <=> NULL AND c.id < 9;
    Filter s.note <=> NULL
      Join
        Scan c by primary(id) [id < 9]
          filter: c.id < 9
        Optional
          Scan s by sorted(customer) [customer = c.id]
            filter: s.customer = c.id

-- Names are resolved before anything is planned.
SELECT name FROM customer, product;
    error: column "name" in the field list is ambiguous
