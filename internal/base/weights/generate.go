//go:build ignore

// This program writes the files in tables from the WEIGHT_STRING of real servers:
//
//	go run generate.go 'root@tcp(127.0.0.1:3306)/' 'root@tcp(127.0.0.1:3307)/'
//
// The first must be MariaDB 10.11, and the second MySQL 8 or later. Key names depend on
// the files, so run it only to add a collation, and keep the others as they are.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"database/sql"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	_ "github.com/go-sql-driver/mysql"
	"golang.org/x/text/unicode/norm"
)

type source struct {
	name, charset string
	server        int
	// known is a condition on c, a character, that it has a weight of its own. MariaDB gives all
	// others the same one, and here they stay distinct.
	known string
}

var sources = []source{
	{"unicode_ci", "utf8mb4", 0, "LENGTH(c) < 4"},
	{"unicode_520_ci", "utf8mb4", 0, "TRUE"},
	{"uca1400_ai_ci", "utf8mb4", 0, "TRUE"},
	{"0900_ai_ci", "utf8mb4", 1, "TRUE"},
	{"chinese_ci", "gbk", 0, "HEX(CONVERT(c USING gbk)) <> '3F' OR n = 63"},
}

func main() {
	for _, s := range sources {
		weights, err := s.read(os.Args[1+s.server])
		if err != nil {
			log.Fatal(err)
		}
		var file bytes.Buffer
		w, _ := gzip.NewWriterLevel(&file, gzip.BestCompression)
		_, err = w.Write(table(weights))
		if err := cmp.Or(err, w.Close(), os.WriteFile("tables/"+s.charset+"_"+s.name+".txt.gz", file.Bytes(), 0o644)); err != nil {
			log.Fatal(err)
		}
	}
}

const sweep = `WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 255),
	points AS (SELECT a.n * 65536 + b.n * 256 + c.n AS n FROM d a, d b, d c WHERE a.n <= 16),
	characters AS (SELECT n, CONVERT(CONVERT(UNHEX(LPAD(HEX(n), 8, '0')) USING utf32) USING utf8mb4) AS c
		FROM points WHERE n NOT BETWEEN 55296 AND 57343)
	SELECT n, WEIGHT_STRING(CONVERT(c USING %[1]s) COLLATE %[1]s_%[2]s) FROM characters WHERE %[3]s`

// read returns the weights of each character. Comparing two weights as bytes gives their order.
func (s source) read(dsn string) ([][]string, error) {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	weights := make([][]string, utf8.MaxRune+1)
	for r := range weights {
		weights[r] = []string{fmt.Sprintf("\xff\xff\xff%06X", r)}
	}
	rows, err := db.Query(fmt.Sprintf(sweep, s.charset, s.name, s.known))
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		var r rune
		var text string
		if err := rows.Scan(&r, &text); err != nil {
			return nil, err
		}
		weights[r] = s.split(text)
	}
	return weights, rows.Err()
}

// split cuts a weight string. An implicit weight of the Unicode Collation Algorithm has four bytes.
func (s source) split(text string) (weights []string) {
	for text != "" {
		size := min(2, len(text))
		if s.charset == "utf8mb4" && text[0] == 0xFB {
			size = 4
		}
		weights, text = append(weights, text[:size]), text[size:]
	}
	return weights
}

// oddness is least for the character that a reader would expect in a key's name.
func oddness(r rune) (score int) {
	for _, odd := range []bool{r >= utf8.RuneSelf, !norm.NFKD.IsNormalString(string(r)), !unicode.IsLetter(r), unicode.IsUpper(r)} {
		if score *= 2; odd {
			score++
		}
	}
	return score
}

// lettersOf chooses the letter of each weight.
func lettersOf(weights [][]string) map[string]rune {
	letters := map[string]rune{}
	for r, own := range weights {
		if len(own) != 1 || !utf8.ValidRune(rune(r)) {
			continue
		}
		if earlier, ok := letters[own[0]]; !ok || oddness(rune(r)) < oddness(earlier) {
			letters[own[0]] = rune(r)
		}
	}
	return letters
}

// prefixesOf gives each letter what goes before it in a sort key; see the package's comment.
func prefixesOf(letters map[string]rune) map[rune]string {
	prefixes := map[rune]string{}
	lead, rank, previous := "\x01", '0', rune(0)
	for _, weight := range slices.Sorted(maps.Keys(letters)) {
		switch r := letters[weight]; {
		case r == ' ':
			lead, rank, previous = "!", '0', 0
		case r == 'z':
			lead, rank, previous = "{", '0', 0
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
			lead, rank, previous = strings.ToUpper(string(r))+"~", '0', 0
		default:
			if r < previous {
				rank++
			}
			prefixes[r], previous = lead+string(rank), r
		}
	}
	return prefixes
}

func table(weights [][]string) (text []byte) {
	letters := lettersOf(weights)
	prefixes, previous := prefixesOf(letters), ""
	for r, own := range weights {
		if !utf8.ValidRune(rune(r)) {
			continue
		}
		entry := "="
		for _, weight := range own {
			letter, ok := letters[weight]
			if !ok || letter == '\n' && r != '\n' {
				log.Fatalf("no letter can stand for the weight %X of U+%04X", weight, r)
			}
			entry += string(letter)
		}
		if entry == "="+string(rune(r)) {
			entry = "<" + prefixes[rune(r)]
		}
		if entry != previous {
			text, previous = fmt.Appendf(text, "\n%X%s", r, entry), entry
		}
	}
	return text
}
