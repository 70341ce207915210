-- Every kind of column and object, for the tests that dump a real PostgreSQL.
CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'happy');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN cents AS numeric(8,2) DEFAULT 1.5 CHECK (VALUE >= 0);
CREATE TABLE kinds (
  id serial PRIMARY KEY,
  big bigint, price cents, free numeric, odd numeric, single real, twice double precision, cash money, yes boolean DEFAULT true,
  word varchar(60) DEFAULT 'it''s', letters char(4), story text, bytes bytea,
  day date, forever date, clock time(3), moment timestamp(0) DEFAULT now(), stamp timestamptz, span interval,
  feeling mood DEFAULT 'happy', doc jsonb, token uuid DEFAULT gen_random_uuid(), host inet, bits bit(5), spot point, duo pair,
  numbers int[], words text[], feelings mood[], truths boolean[]
);
COMMENT ON TABLE kinds IS 'all kinds; 中文';
INSERT INTO kinds VALUES
  (DEFAULT, -9223372036854775808, 12.5, 12345678901234567890.123456, 'NaN', 1.1, 1.7976931348623157e308, -1234.5, false,
   E'a''b"c\\d\n\r\t;-- $$ \\.', 'ab', E'\\.\n\\N', '\x00ff275c0a', '0001-01-01', 'infinity', '23:59:59.999', '2025-01-31 10:00:00',
   '2025-06-30 23:30:00.000001-05:30', '1 day 02:00', 'it''s ok', '{"a": [1, 1.10]}', '123e4567-e89b-12d3-a456-426614174000', '::1', '10110',
   '(116.4,39.9)', '(1,"x y")', '{{1,2},{3,NULL}}', ARRAY['a,b', 'NULL', NULL, '', 'q"\'], '{sad,happy}', '{t,f}'),
  (DEFAULT, NULL, NULL, 1, 2.50, NULL, NULL, NULL, NULL, '', NULL, '', '', NULL, '2025-01-31', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
   NULL, NULL, '{}', NULL, NULL, NULL);
SELECT setval('kinds_id_seq', 499);
CREATE INDEX by_word ON kinds (word DESC, big);
CREATE INDEX by_hash ON kinds USING hash (story);
CREATE INDEX by_lower ON kinds (lower(word));
CREATE UNIQUE INDEX by_some ON kinds (big) WHERE big > 0;
CREATE INDEX by_doc ON kinds USING gin (doc);

CREATE TABLE "Parent" ("Id" bigint GENERATED ALWAYS AS IDENTITY (START WITH 10) PRIMARY KEY, "full name" text UNIQUE, favourite text);
CREATE TABLE child (code text PRIMARY KEY, parent_id bigint NOT NULL REFERENCES "Parent" ON DELETE CASCADE);
INSERT INTO "Parent" ("full name", favourite) VALUES ('a', 'x'), ('A', NULL), ('a ', NULL);
INSERT INTO child VALUES ('x', 10), ('X', 10);
ALTER TABLE "Parent" ADD FOREIGN KEY (favourite) REFERENCES child DEFERRABLE INITIALLY DEFERRED;

CREATE SCHEMA archive;
CREATE TABLE archive.child (id int PRIMARY KEY);
CREATE TABLE archive.toy (id int PRIMARY KEY, child_id int REFERENCES archive.child);
INSERT INTO archive.child VALUES (1);
INSERT INTO archive.toy VALUES (1, 1);

CREATE TABLE sale (id int, year int, PRIMARY KEY (id, year), note text) PARTITION BY RANGE (year);
CREATE TABLE sale_old PARTITION OF sale FOR VALUES FROM (0) TO (2020);
CREATE TABLE sale_new (note text, year int NOT NULL, id int NOT NULL);
ALTER TABLE sale ATTACH PARTITION sale_new DEFAULT;
CREATE INDEX ON sale (note);
INSERT INTO sale VALUES (1, 2019, 'old'), (2, 2025, 'new');

CREATE TABLE city (name text NOT NULL);
CREATE TABLE capital (state text) INHERITS (city);
INSERT INTO city VALUES ('Bonn');
INSERT INTO capital VALUES ('Berlin', 'DE');

CREATE VIEW parents AS SELECT "Id" FROM "Parent";
CREATE MATERIALIZED VIEW cached AS SELECT 1 AS one;
CREATE INDEX ON cached (one);
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN DROP TABLE child; RETURN $$;$$; END $body$;
CREATE FUNCTION sign_of(n int) RETURNS int BEGIN ATOMIC SELECT 1; SELECT CASE WHEN n > 0 THEN 1 ELSE 0 END; END;
CREATE TRIGGER watch BEFORE INSERT ON city FOR EACH ROW EXECUTE FUNCTION watch();
CREATE RULE twice AS ON UPDATE TO city DO ALSO (SELECT 1; SELECT 2);
