package acceptance_test

import (
	"fmt"
	"testing"
)

func TestTagQueriesAreSetAlgebra(t *testing.T) {
	in := func(tag string) string { return "(SELECT book_id FROM tag WHERE tagname = '" + tag + "')" }
	withExample(t, "tags.sql", func(d database) {
		for _, c := range []struct{ sql, rows, operation string }{
			{`SELECT b.id FROM tag t1, tag t2, book b
			  WHERE t1.tagname = 'ruby' AND t2.tagname = 'web' AND t1.book_id = t2.book_id AND b.id = t1.book_id`, "2", "SINTER"},
			{"SELECT id FROM book WHERE id IN " + in("ruby") + " AND id NOT IN " + in("web"), "1", "SDIFF"},
			{"SELECT b.id FROM tag t, book b WHERE t.tagname = 'ruby' AND b.id = t.book_id AND t.book_id NOT IN " + in("web"), "1", "SDIFF"},
			{`SELECT b.id FROM book b JOIN tag t ON t.book_id = b.id WHERE t.tagname = 'ruby'
			  AND NOT EXISTS (SELECT 1 FROM tag w WHERE w.book_id = b.id AND w.tagname = 'web')`, "1", "SDIFF"},
			{"SELECT id FROM book WHERE id IN (SELECT book_id FROM tag WHERE tagname IN ('ruby', 'web')) ORDER BY id", "1 2", "SUNION"},
			{"SELECT id FROM book WHERE id IN " + in("ruby") + " OR id IN " + in("web") + " ORDER BY id", "1 2", "SUNION"},
			{"SELECT DISTINCT book_id FROM tag WHERE tagname = 'ruby' OR tagname = 'web' ORDER BY 1", "1 2", "SUNION"},
			{"SELECT DISTINCT b.id FROM tag t, book b WHERE (t.tagname = 'ruby' OR t.tagname = 'web') AND b.id = t.book_id ORDER BY 1", "1 2", "SUNION"},
			{in("ruby") + " UNION " + in("web") + " ORDER BY 1", "1 2", "SUNION"},
		} {
			d.wantRows(c.sql, c.rows)
			d.wantPlan(c.sql, c.operation)
		}
		d.wantReply("SINTER tag:tagname:ruby:book_id tag:tagname:web:book_id", "2")
		d.wantReply("SDIFF tag:tagname:ruby:book_id tag:tagname:web:book_id", "1")
		d.wantReply("SUNION tag:tagname:ruby:book_id tag:tagname:web:book_id", "1 2")
		d.wantReply("SMEMBERS tag:book_id:2:tagname", "ruby web")
	})
}

func TestThreeTableJoins(t *testing.T) {
	const from = " FROM book b INNER JOIN tag_book tb ON tb.book_id = b.book_id INNER JOIN tag t ON t.tag_id = tb.tag_id WHERE "
	tagged := func(tag string) string {
		return "(SELECT tb.book_id FROM tag_book tb JOIN tag t USING (tag_id) WHERE t.tag_name = '" + tag + "')"
	}
	withExample(t, "tags-three-tables.sql", func(d database) {
		d.wantRows("SELECT t.tag_name"+from+"b.name = 'MySQL数据库' ORDER BY 1", "database mysql")
		d.wantRows("SELECT b.name"+from+"t.tag_name = 'ruby' ORDER BY b.book_id", "Ruby基础 Ruby进阶")
		d.wantRows("SELECT b.book_id, t.tag_name"+from+"t.tag_name = 'php'", "5,PHP")
		d.wantRows("SELECT b.book_id"+from+"t.tag_name = 'database' AND b.book_id IN "+tagged("mysql"), "7")
		d.wantRows("SELECT DISTINCT b.book_id"+from+"t.tag_name IN ('php', 'mysql') ORDER BY 1", "5 7")
		d.wantRows("SELECT b.book_id"+from+"t.tag_name = 'web' AND b.book_id NOT IN "+tagged("php")+" ORDER BY 1", "9 10")
		d.wantRows("SELECT COUNT(DISTINCT add_time), MIN(add_time) > 1700000000 FROM book", "1,1")
		d.wantReply("HGET book:book_id:5 name", "PHP网站入门")
		d.wantReply("GET tag:tag_name:php:tag_id", "1")
		d.wantReply("SMEMBERS tag_book:tag_id:2:book_id", "6 8")
	})
}

// linkByName replaces tag and tag_book with one link table, and stores book as columns.
const linkByName = `
	CREATE TABLE named (tag_name VARCHAR(40), book_id INT);
	INSERT INTO named SELECT tag_name, book_id FROM tag JOIN tag_book USING (tag_id);
	CREATE TABLE titles (book_id INT, name VARCHAR(100), add_time INT);
	INSERT INTO titles SELECT * FROM book;
	DROP TABLE tag_book, tag, book;
	CREATE TABLE book (book_id INT PRIMARY KEY, name VARCHAR(100), add_time INT) COMMENT='relkey: layout=columns keys=named';
	CREATE TABLE tag (tag_name VARCHAR(40) NOT NULL, book_id INT NOT NULL, KEY (tag_name), KEY (book_id));
	INSERT INTO book SELECT * FROM titles;
	INSERT INTO tag SELECT * FROM named`

func TestPlainCommandsAnswerTagQueries(t *testing.T) {
	withExample(t, "tags-three-tables.sql", func(d database) {
		d.sql(linkByName)
		d.wantReply("SINTER tag:tag_name:database:book_id tag:tag_name:mysql:book_id", "7")
		d.wantReply("SUNION tag:tag_name:php:book_id tag:tag_name:mysql:book_id", "5 7")
		d.wantReply("SDIFF tag:tag_name:web:book_id tag:tag_name:php:book_id", "10 9")
		d.wantReply("MGET book:book_id:6:name book:book_id:8:name", "Ruby基础 Ruby进阶")
		if !d.conn.Embedded() { // It has no SORT.
			d.wantReply("SORT tag:tag_name:ruby:book_id GET book:book_id:*:name", "Ruby基础 Ruby进阶")
		}
		d.wantRows("SELECT * FROM tag WHERE tag_name = 'php'", "PHP,5")
	})
}

func TestLargeSetResultIsPagedAndLeavesNoKey(t *testing.T) {
	withExample(t, "tags.sql", func(d database) {
		// On Redis, the sets are too large to intersect in one command.
		last := 12000
		if d.conn.Embedded() {
			last = 320
		}
		for from := 101; from <= last; from += 1100 {
			to := min(from+1099, last)
			d.insert("tag", from, to, func(i int) string { return fmt.Sprintf("'long', %d", i) })
			d.insert("tag", from, to, func(i int) string { return fmt.Sprintf("'new', %d", i+100) })
		}
		d.wantSameKeys(func() {
			const both = " FROM tag a, tag b WHERE a.tagname = 'long' AND b.tagname = 'new' AND a.book_id = b.book_id"
			d.wantRows("SELECT COUNT(*)"+both, fmt.Sprint(last-200))
			d.wantRows("SELECT a.book_id"+both+" ORDER BY 1 LIMIT 3 OFFSET 98", "299 300 301")
			d.wantRows("SELECT a.book_id"+both+" ORDER BY 1 DESC LIMIT 2", fmt.Sprint(last, last-1))
		})
	})
}
