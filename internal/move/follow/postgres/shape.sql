-- One row of JSON for each table, with all that decides what its changes mean.
-- $1 is the publication.
SELECT json_build_object(
  'Schema', n.nspname, 'Name', c.relname, 'OID', c.oid::bigint, 'File', c.relfilenode::bigint, 'Width', c.relnatts,
  'Readable', has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'),
  'Unlogged', EXISTS (SELECT FROM pg_class p WHERE p.oid = ANY (tree.oids) AND p.relpersistence <> 'p'),
  'Filtered', row_security_active(c.oid),
  -- Since version 18 such a table refuses UPDATE and DELETE once it is published.
  'GeneratedIdentity', current_setting('server_version_num')::int >= 180000 AND EXISTS (SELECT FROM pg_class p JOIN pg_attribute a ON a.attrelid = p.oid
    WHERE p.oid = ANY (tree.oids) AND a.attgenerated <> '' AND NOT a.attisdropped AND (p.relreplident = 'f' OR EXISTS (SELECT FROM pg_index i
      WHERE i.indrelid = p.oid AND a.attnum = ANY (i.indkey) AND CASE p.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END))),
  'Full', c.relreplident = 'f',
  'Key', (SELECT json_agg(a.attname ORDER BY k.place)
    FROM pg_index i, unnest(i.indkey::int2[]) WITH ORDINALITY k (attnum, place), pg_attribute a
    WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate AND a.attrelid = c.oid AND a.attnum = k.attnum AND k.place <= i.indnkeyatts
      AND CASE c.relreplident WHEN 'i' THEN i.indisreplident WHEN 'n' THEN false ELSE i.indisprimary END),
  'Partitioned', c.relkind = 'p',
  'Partitions', (SELECT md5(string_agg(concat(p.oid, ':', p.relfilenode), ',' ORDER BY p.oid)) FROM pg_class p WHERE p.oid = ANY (tree.oids) AND p.oid <> c.oid),
  'Strays', (SELECT json_agg(format('%I.%I', pn.nspname, p.relname) ORDER BY p.oid) FROM pg_class p JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE c.relkind = 'p' AND p.oid = ANY (tree.oids) AND p.relreplident NOT IN ('d', 'f')),
  'Lean', (SELECT json_agg(format('%I.%I', pn.nspname, p.relname) ORDER BY p.oid) FROM pg_class p JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE c.relreplident = 'f' AND p.oid = ANY (tree.oids) AND p.relkind = 'r' AND p.relreplident <> 'f'),
  'Published', (SELECT concat(r.oid, ':', p.xmin) FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
    WHERE p.pubname = $1 AND r.prrelid = c.oid AND p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND p.pubviaroot
      AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL),
  'Deferrable', (SELECT json_agg(conname ORDER BY conname) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'u' AND condeferrable),
  'Indexes', concat((SELECT string_agg(indexrelid::text, ',' ORDER BY indexrelid) FROM pg_index WHERE indrelid = c.oid AND indisvalid), ';',
    (SELECT string_agg(oid::text, ',' ORDER BY oid) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f')),
  'Columns', (SELECT json_agg(json_build_object(
      'Name', a.attname, 'Number', a.attnum, 'Generated', a.attgenerated <> '',
      -- Any ALTER of a column writes its row anew, even one that keeps the type and changes the values.
      'Version', concat(a.xmin, ':',
        -- The decimals of money are a setting.
        nullif(scale(0::money::numeric), 2),
        -- So does a change of an enum or a composite type, however deep it lies. Built-in types have lower numbers.
        CASE WHEN a.atttypid >= 16384 THEN (
          WITH RECURSIVE used (oid) AS (SELECT a.atttypid UNION SELECT part.oid FROM used JOIN pg_type t USING (oid),
            LATERAL (VALUES (t.typelem), (t.typbasetype) UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid
              UNION ALL SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid) part (oid))
          SELECT md5(string_agg(concat(
            ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
            ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid ORDER BY attnum)), ',' ORDER BY t.oid))
          FROM used JOIN pg_type t USING (oid)) END),
      'Missing', CASE WHEN a.atthasmissing THEN array_to_string(a.attmissingval, '') END) ORDER BY a.attnum)
    FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
  LATERAL (SELECT c.oid || CASE WHEN c.relkind = 'p' THEN ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) END AS oids) tree
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
ORDER BY c.oid
