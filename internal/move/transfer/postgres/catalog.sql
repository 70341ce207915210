-- The statements that define a database's tables, in an order that can be run,
-- and a stub for each object that import lists as skipped.
WITH relations AS (
  SELECT c.*, format('%I.%I', n.nspname, c.relname) AS name
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
), tables AS (
  SELECT * FROM relations WHERE relkind IN ('r', 'p')
), collations AS (
  -- These columns differ from version to version.
  SELECT c.oid, format('%s.%I', c.collnamespace::regnamespace, c.collname) AS name,
    coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate') AS locale
  FROM pg_collation c, to_jsonb(c) j WHERE j ->> 'collisdeterministic' = 'false'
), attributes AS (
  SELECT a.*, t.name, pg_get_expr(d.adbin, d.adrelid) AS expression,
    EXISTS (SELECT FROM pg_constraint c WHERE c.conrelid = a.attrelid AND c.contype = 'n' AND c.conkey[1] = a.attnum AND NOT c.convalidated) AS unproven
  FROM pg_attribute a JOIN tables t ON t.oid = a.attrelid
  LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
  WHERE a.attnum > 0 AND NOT a.attisdropped
), statements (step, position, statement) AS (
  SELECT 0, 0, format('SET relkey_money_scale = (%s)', scale(0::money::numeric))
UNION ALL
  SELECT 0, oid, format('CREATE COLLATION %s (deterministic = false, locale = %L)', name, locale) FROM collations
UNION ALL
  SELECT 1, t.oid, format('CREATE TYPE %s AS ENUM (%s)', format_type(t.oid, NULL),
    (SELECT string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
  FROM pg_type t WHERE t.typtype = 'e'
UNION ALL
  SELECT 2, t.oid, concat('CREATE DOMAIN ', format_type(t.oid, NULL), ' AS ', format_type(t.typbasetype, t.typtypmod),
    (SELECT ' COLLATE ' || c.name FROM collations c WHERE c.oid = t.typcollation),
    ' DEFAULT ' || pg_get_expr(t.typdefaultbin, 0), CASE WHEN t.typnotnull THEN ' NOT NULL' END,
    (SELECT string_agg(format(' CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), '') FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'))
  FROM pg_type t WHERE t.typtype = 'd'
UNION ALL
  SELECT 3, t.oid, format('CREATE TABLE %s (%s)%s', t.name,
    (SELECT string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
       (SELECT ' COLLATE ' || c.name FROM collations c WHERE c.oid = attcollation),
       CASE WHEN attidentity <> '' THEN format(' DEFAULT nextval(%L)', pg_get_serial_sequence(t.name, attname))
            WHEN attgenerated <> '' THEN ' GENERATED ALWAYS AS (' || expression || ')'
            ELSE ' DEFAULT (' || expression || ')' END,
       CASE WHEN attnotnull THEN ' NOT NULL' END, CASE WHEN unproven THEN ' NOT VALID' END), ', ' ORDER BY attnum)
     FROM attributes WHERE attrelid = t.oid),
    CASE WHEN t.relkind = 'p' THEN ' PARTITION BY LIST ()' END)
  FROM tables t
UNION ALL
  SELECT 4, child.oid, CASE WHEN child.relispartition THEN format('ALTER TABLE %s ATTACH PARTITION %s', parent.name, child.name)
                            ELSE format('ALTER TABLE %s INHERIT %s', child.name, parent.name) END
  FROM pg_inherits i JOIN tables child ON child.oid = i.inhrelid JOIN tables parent ON parent.oid = i.inhparent
UNION ALL
  SELECT 5, c.oid, format('ALTER TABLE %s ADD CONSTRAINT %I %s', t.name, c.conname, pg_get_constraintdef(c.oid))
  FROM pg_constraint c JOIN tables t ON t.oid = c.conrelid
  WHERE c.contype IN ('p', 'u', 'f', 'c', 'x') AND c.conparentid = 0
UNION ALL
  SELECT 6, i.indexrelid, pg_get_indexdef(i.indexrelid)
  FROM pg_index i JOIN tables t ON t.oid = i.indrelid
  WHERE i.indisvalid AND NOT EXISTS (SELECT FROM pg_constraint c WHERE c.conindid = i.indexrelid AND c.contype IN ('p', 'u', 'x'))
UNION ALL
  SELECT 7, 0, format('CREATE SEQUENCE %I.%I INCREMENT BY %s START WITH %s', schemaname, sequencename, increment_by,
    coalesce(last_value::numeric + 1, start_value))
  FROM pg_sequences
UNION ALL
  SELECT 8, t.oid, format('COMMENT ON TABLE %s IS %L', t.name, obj_description(t.oid, 'pg_class')) FROM tables t
UNION ALL
  SELECT 8, attrelid, format('COMMENT ON COLUMN %s.%I IS %L', name, attname, col_description(attrelid, attnum)) FROM attributes
UNION ALL
  SELECT 9, oid, format('CREATE %s %s', CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'FOREIGN TABLE' END, name)
  FROM relations WHERE relkind IN ('v', 'm', 'f')
UNION ALL
  SELECT 9, g.oid, format('CREATE TRIGGER %I', g.tgname) FROM pg_trigger g JOIN tables t ON t.oid = g.tgrelid WHERE NOT g.tgisinternal
UNION ALL
  SELECT 9, w.oid, format('CREATE RULE %I', w.rulename) FROM pg_rewrite w JOIN tables t ON t.oid = w.ev_class
UNION ALL
  SELECT 9, p.oid, format('CREATE POLICY %I', p.polname) FROM pg_policy p JOIN tables t ON t.oid = p.polrelid
UNION ALL
  SELECT 9, p.oid, format('CREATE %s %I.%I', CASE p.prokind WHEN 'p' THEN 'PROCEDURE' WHEN 'a' THEN 'AGGREGATE' ELSE 'FUNCTION' END, n.nspname, p.proname)
  FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
  WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype IN ('e', 'i'))
)
SELECT statement FROM statements ORDER BY step, position
