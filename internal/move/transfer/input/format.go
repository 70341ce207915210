package input

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// Format is a kind of file that relkey reads.
type Format string

// The formats.
const (
	MySQL     Format = "mysql"
	Postgres  Format = "postgres"
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	SQLite    Format = "sqlite"
	XLSX      Format = "xlsx"
	Zip       Format = "zip"
)

const (
	sqliteMagic     = "SQLite format 3\x00"
	pgRestoreAdvice = "convert it with: pg_restore -f dump.sql FILE"
	sheetAdvice     = "save it as xlsx, or run: soffice --headless --convert-to xlsx FILE"
)

// foreign lists the binary formats that relkey recognises and does not read.
// The first entry whose bytes match is the one.
var foreign = []struct {
	offset       int
	magic        string
	what, advice string
}{
	{0, "\xd0\xcf\x11\xe0", "an old Excel workbook (xls), or one with a password", sheetAdvice},
	{0, "PGDMP", "pg_dump's custom format", pgRestoreAdvice},
	{0, "toc.dat\x00", "pg_dump's tar format", pgRestoreAdvice},
	{257, "ustar", "a tar archive", "unpack it with: tar -xf FILE"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4", "use: lz4 -dc FILE | relkey import -"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "unpack it with: 7z x FILE"},
	{0, "Rar!\x1a\x07", "a RAR archive", "unpack it first"},
	{0, "PAR1\x15", "a Parquet file", `convert it with: duckdb -c "COPY (FROM 'FILE') TO 'rows.csv'"`},
	{4, "Standard Jet DB", "an Access database", "convert each table with: mdb-export FILE TABLE"},
	{4, "Standard ACE DB", "an Access database", "convert each table with: mdb-export FILE TABLE"},
	{0, "REDIS00", "a Redis snapshot", "start a server on it and use relkey adopt"},
	{0, "%PDF-", "a PDF document", "export its table as CSV"},
}

func refuseBinary(head []byte) error {
	for _, f := range foreign {
		if len(head) > f.offset && bytes.HasPrefix(head[f.offset:], []byte(f.magic)) {
			return unreadable(f.what, f.advice)
		}
	}
	return nil
}

func unreadable(what, advice string) error {
	return fault.New(fault.ErrUnsupported, "this is %s, which relkey does not read; %s", what, advice)
}

var (
	startsAsMarkup = regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|html|table)`)
	startsAsJSON   = regexp.MustCompile("^(\\s|//.*\n|```.*\n)*(\\{\\s*[\"}]|\\[\\s*[\\[{\\]])")
	startsAsSQL    = regexp.MustCompile(`(?is)^(\s|--[^\n]*\n|#[^\n]*\n|/\*[^!].*?\*/)*` +
		`(/\*M?!|\\[a-z]+ |(create|drop|alter|lock)\s+(or\s+replace\s+)?(table|database|schema|type|sequence|extension|unlogged)|` +
		`(insert|replace)\s+(ignore\s+)?into\s|set\s+(names\s|[@\w.]+\s*=)|use\s+\S+;|begin(\s+transaction)?;|start\s+transaction|pragma\s|copy\s[^\n]*stdin)`)
	phpMyAdminJSON  = regexp.MustCompile(`(?i)^\s*\[\s*\{\s*"type":\s*"header",[^}]*plugin for phpMyAdmin`)
	sqliteScript    = regexp.MustCompile(`^PRAGMA foreign_keys=OFF;\s+BEGIN TRANSACTION;`)
	sqlServerScript = regexp.MustCompile(`(?m)^(CREATE TABLE|INSERT( INTO)?) \[dbo\]\.`)
	mysqlSigns      = regexp.MustCompile("(?i)-- (MySQL|MariaDB) dump|phpMyAdmin|/\\*M?!\\d|(table|into|exists|use)\\s+`|\\bengine\\s*=|\\bauto_increment\\b|\\bset names\\b")
	postgresSigns   = regexp.MustCompile(`(?im)PostgreSQL database (cluster )?dump|^\s*(DB Server|Source Server Type)\s*: PostgreSQL|pg_catalog\.|\bfrom stdin;|^\\(c|connect|restrict) |` +
		`^set (client_encoding|standard_conforming_strings|search_path)|^create (sequence|type|domain|extension)\b|` +
		`^(create table|insert into) public\.|^\s+"?\w+"? (bigserial|smallserial|serial primary key|timestamptz|bytea|jsonb|character varying)\b`)
)

var extensions = map[string]Format{
	".csv": CSV, ".tsv": TSV, ".tab": TSV, ".json": JSON, ".jsonl": JSONLines, ".ndjson": JSONLines,
}

// detect tells the format of a text from its start and the file's extension.
func detect(head []byte, extension string, dialect Format) (Format, error) {
	named, known := extensions[extension]
	start := head[:min(len(head), 32<<10)]
	switch {
	case startsAsMarkup.Match(start):
		return "", unreadable("XML or HTML", "export the data as SQL, CSV or JSON")
	case phpMyAdminJSON.Match(start):
		return "", unreadable("phpMyAdmin's JSON wrapping", `export as SQL, or take one table's rows with: jq '.[] | select(.name == "TABLE") | .data // empty' FILE`)
	case known:
		return named, nil
	case strings.HasSuffix(extension, "sql") || startsAsSQL.Match(start):
		return detectDialect(start, dialect)
	case startsAsJSON.Match(start):
		return JSON, nil
	case bytes.Count(start, []byte{0}) > 0 && bytes.Count(start, []byte{0})*300 > len(start):
		return "", unreadable("binary data", "give an SQL dump, CSV or JSON")
	}
	return CSV, nil
}

// detectDialect goes by the first sign, since rows may quote anything.
func detectDialect(head []byte, fallback Format) (Format, error) {
	switch {
	case sqliteScript.Match(head):
		return "", unreadable("an SQLite script", "load it with: sqlite3 new.db < FILE, then import sqlite:new.db")
	case sqlServerScript.Match(head):
		return "", unreadable("an SQL Server script", "export the tables as CSV")
	}
	mysql, postgres := mysqlSigns.FindIndex(head), postgresSigns.FindIndex(head)
	if postgres != nil && (mysql == nil || postgres[0] < mysql[0]) || mysql == nil && fallback == Postgres {
		return Postgres, nil
	}
	return MySQL, nil
}
