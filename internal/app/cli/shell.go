package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/peterh/liner"
	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/complete"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

const (
	firstPrompt = "relkey> "
	// transactionPrompt is a reminder that a COMMIT is due.
	transactionPrompt  = "relkey*> "
	continuationPrompt = "     -> "
)

var shellHelp = []string{
	"End each statement with a semicolon. Try SHOW TABLES; DESCRIBE t; SHOW REDIS KEYS FROM t; EXPLAIN SELECT ...;",
	"Tab completes tables, columns and keywords. Up and Ctrl-R bring back earlier statements.",
	"Ctrl-C cancels the running query or the unfinished statement. Ctrl-D or exit leaves.",
}

// shell is an interactive session.
type shell struct {
	*printer
	db      *core.DB
	session *frontend.Session
	editor  *liner.State
	history *history
	buffer  script.Buffer
}

func (a *app) shell(cmd *cobra.Command, p *printer) error {
	ctx := cmd.Context()
	a.lasting = true
	db, err := a.open(ctx, cmd)
	if err != nil {
		return err
	}
	s := &shell{printer: p, db: db, session: frontend.NewEngine(db).Session()}
	// A Ctrl-C that comes just after its query must not end the shell.
	late := make(chan os.Signal, 1)
	signal.Notify(late, os.Interrupt)
	defer signal.Stop(late)
	s.startEditor(ctx)
	a.notice("Connected to %s. End statements with a semicolon; type help for more.", db.Conn().Addr())

	// The editor cannot be interrupted, so it is left behind on SIGTERM.
	terminated, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- s.loop(terminated) }()
	select {
	case err = <-ended:
	case <-terminated.Done():
		err = terminated.Err()
	}
	return cmp.Or(err, s.editor.Close(), db.Close())
}

func (s *shell) startEditor(ctx context.Context) {
	s.editor = liner.NewLiner()
	s.editor.SetCtrlCAborts(true)
	s.editor.SetMultiLineMode(true)
	s.editor.SetTabCompletionStyle(liner.TabPrints)
	s.editor.SetWordCompleter(func(line string, position int) (string, []string, string) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		// With the server away, keywords can still be completed.
		tables, _ := s.session.Names(ctx)
		return complete.At(line, position, tables)
	})
	s.history = loadHistory(s.editor)
}

func (s *shell) loop(ctx context.Context) error {
	defer s.endSession()
	for {
		line, err := s.editor.Prompt(s.prompt())
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			s.buffer.Reset()
		case errors.Is(err, io.EOF):
			s.notice("")
			return nil
		case err != nil:
			return err
		case !s.handle(ctx, line):
			return nil
		}
	}
}

func (s *shell) endSession() {
	if s.buffer.Pending() {
		s.notice("The unfinished statement is not run.")
	}
	if s.session.InTransaction() {
		s.notice("The open transaction is rolled back.")
	}
	s.session.Close()
}

func (s *shell) prompt() string {
	switch {
	case !isTerminal(s.stdout):
		return "" // It would land among the results.
	case s.buffer.Pending():
		return continuationPrompt
	case s.session.InTransaction():
		return transactionPrompt
	default:
		return firstPrompt
	}
}

// handle takes one line, and reports whether to go on.
func (s *shell) handle(ctx context.Context, line string) bool {
	defer wakeOnInterrupt()()
	if !s.buffer.Pending() {
		switch strings.ToLower(strings.Trim(line, " \t;")) {
		case "exit", "quit", `\q`:
			return false
		case "help", "?", `\h`, `\?`:
			for _, text := range shellHelp {
				s.notice("%s", text)
			}
			return true
		}
	}
	statements, err := s.buffer.Add(line)
	for _, statement := range statements {
		s.history.add(statement)
	}
	for i := 0; err == nil && i < len(statements); i++ {
		err = s.execute(ctx, statements[i])
	}
	if err != nil {
		s.report(numbered(err))
	}
	return true
}

// execute runs a statement until it ends or Ctrl-C is pressed.
func (s *shell) execute(ctx context.Context, statement script.Statement) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	start := time.Now()
	o := executed{statement: statement}
	err := s.db.Conn().Bulk(ctx, func(ctx context.Context) (err error) {
		o.result, err = s.session.Run(ctx, statement)
		return err
	})
	if o.result != nil {
		defer o.result.Close()
	}
	if err != nil {
		return err
	}
	rows, err := s.print(ctx, o.result)
	if err == nil {
		s.notice("%s (%.1f ms)", summary(o, rows), float64(time.Since(start))/float64(time.Millisecond))
	}
	return err
}
