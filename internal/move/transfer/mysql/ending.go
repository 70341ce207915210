package mysql

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/sql/script"
)

// ending watches a dump for what its tool begins and always closes. That is the
// only way to notice a dump that was cut between two statements.
type ending struct {
	reader io.Reader
	// window is the end of the text so far, since a comment may span two reads.
	window []byte
	// commented says that a comment announced a dump and none has closed it.
	commented, navicat bool
	// database is the one that the dump's heading names, if any.
	database string
	// open holds what statements have begun, by the start of the one that closes it.
	open map[string]bool
	// cut says that the last statement is an INSERT with no delimiter.
	cut bool
}

// Versions of mysqldump before 10.10 wrote no closing comment.
var (
	openingComments = []string{"\n-- MySQL dump 10.1", "\n-- MariaDB dump 1", "\n-- relkey dump", "\n-- Dump created by MySQL pump"}
	closingComments = []string{"\n-- Dump completed", "\n-- Dump end time"}
)

var heading = regexp.MustCompile(`\n-- Host: \S* +Database: ([^\r\n]+)`)

const (
	longestComment = 40
	headingBytes   = 1000
)

func (e *ending) Read(p []byte) (int, error) {
	n, err := e.reader.Read(p)
	if e.window == nil {
		e.window, e.navicat = []byte("\n"), bytes.Contains(p[:min(n, 200)], []byte("Navicat"))
		if found := heading.FindSubmatch(p[:min(n, headingBytes)]); found != nil {
			e.database = string(found[1])
		}
	}
	e.window = append(e.window, p[:n]...)
	for rest := e.window; ; rest = rest[1:] {
		at := bytes.Index(rest, []byte("\n-- "))
		if at < 0 {
			break
		}
		rest = rest[at:]
		start := string(rest[:min(len(rest), longestComment)])
		starts := func(prefix string) bool { return strings.HasPrefix(start, prefix) }
		e.commented = e.commented && !slices.ContainsFunc(closingComments, starts) ||
			slices.ContainsFunc(openingComments, starts)
	}
	e.window = append(e.window[:0], e.window[max(len(e.window)-longestComment, 0):]...)
	return n, err
}

const restoresZone = "/*!40103 SET TIME_ZONE=@OLD"

// brackets are statements that come in pairs, as the tools write them.
var brackets = []struct{ opening, closing string }{
	{"LOCK TABLES", "UNLOCK TABLES"},
	{"START TRANSACTION", "COMMIT"},
	{"/*!40103 SET @OLD_TIME_ZONE", restoresZone},
	{"SET FOREIGN_KEY_CHECKS = 0", "SET FOREIGN_KEY_CHECKS = 1"},
}

func (e *ending) observe(st script.Statement) {
	if e.open == nil {
		e.open = map[string]bool{}
	}
	start := strings.ToUpper(strings.Replace(st.Text[:min(len(st.Text), 50)], "IFNULL(", "", 1))
	for _, pair := range brackets {
		// People write the last pair's opening by itself.
		if strings.HasPrefix(start, pair.opening) && (e.navicat || !strings.HasPrefix(start, "SET")) {
			e.open[pair.closing] = true
		} else if strings.HasPrefix(start, pair.closing) {
			delete(e.open, pair.closing)
		}
	}
	e.cut = !st.Terminated && strings.HasPrefix(start, "INSERT")
}

func (e *ending) unfinished() bool {
	return e.commented || len(e.open) > 0 || e.cut && !bytes.HasSuffix(e.window, []byte("\n"))
}

// borrowsZone reports whether mysqldump has switched to UTC, which is not the zone in which its rows were written.
func (e *ending) borrowsZone() bool { return e.open[restoresZone] }
