-- A read goes only to the partitions that its conditions allow.
CREATE TABLE sale (customer INT, number INT, day INT NOT NULL, state CHAR(4) NOT NULL, note TEXT,
  PRIMARY KEY (customer, number), KEY (day), KEY (state) USING HASH)
  PARTITION BY KEY (customer) PARTITIONS 48;
CREATE TABLE customer (id INT PRIMARY KEY, name TEXT) PARTITION BY KEY () PARTITIONS 48;
ROWS 1000000 sale;
ROWS 10000 customer;

SELECT note FROM sale WHERE customer = 1 AND number = 2;
    Scan sale by primary(customer, number) [customer = 1 AND number = 2] lookup in the key's partition
      filter: sale.customer = 1 AND sale.number = 2
SELECT note FROM sale WHERE customer IN (1, 2);
    Scan sale by primary(customer, number) [customer = 1|2] in the key's partition
      filter: sale.customer IN (1, 2)
SELECT note FROM sale WHERE customer > 1 AND customer < 4;
    Scan sale by primary(customer, number) [customer > 1 AND customer < 4] in every partition
      filter: sale.customer > 1 AND sale.customer < 4
SELECT note FROM sale WHERE day = 5;
    Scan sale by sorted(day) [day = 5] in every partition
      filter: sale.day = 5
SELECT note FROM sale ORDER BY day LIMIT 10;
    Limit 10
      Scan sale by sorted(day) [] in every partition, ascending
SELECT s.note FROM customer c JOIN sale s ON s.customer = c.id WHERE c.id IN (1, 2);
    Filter s.customer = c.id
      Join
        Scan s by primary(customer, number) [customer = 1|2] in the key's partition
        Hash on c.id = s.customer
          Scan c by primary(id) [id = 1|2] lookup in the key's partition
            filter: c.id IN (1, 2)

-- A condition on the partition column prunes the partitions of another index too.
ROWS 40000 sale WHERE customer = 1|2;
ROWS 30 sale WHERE state = 'open';
SELECT note FROM sale WHERE customer IN (1, 2) AND state = 'open';
    Scan sale by set(state) [state = 'open'] in the partitions of 1|2
      filter: (sale.customer IN (1, 2)) AND sale.state = 'open'

-- Sets that are spread over partitions are not intersected.
CREATE TABLE visit (id INT PRIMARY KEY, lang CHAR(2) NOT NULL, os CHAR(3) NOT NULL, page TEXT,
  KEY (lang) USING HASH, KEY (os) USING HASH) PARTITION BY KEY () PARTITIONS 48;
ROWS 1000000 visit;
ROWS 20000 visit WHERE lang = 'en';
ROWS 30000 visit WHERE os = 'mac';
SELECT page FROM visit WHERE lang = 'en' AND os = 'mac';
    Scan visit by set(lang) [lang = 'en'] in every partition
      filter: visit.lang = 'en' AND visit.os = 'mac'
