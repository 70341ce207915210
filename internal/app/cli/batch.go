package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// saveEvery is how long a run of silent statements may go before a file:
// database is saved. Saving after each would make a long script quadratic.
const saveEvery = time.Second

// batch runs the statements of one source.
type batch struct {
	*printer
	db      *core.DB
	session *frontend.Session
	source  sqlSource
}

// incoming is a statement, or the reason that there are no more.
type incoming struct {
	statement script.Statement
	err       error
}

// executed is a statement that ran and has something to show.
type executed struct {
	statement script.Statement
	result    *frontend.Result
}

// run prints nothing until the writes before it are saved.
func (b *batch) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	statements := b.read(ctx)
	for {
		var last executed
		err := b.db.Conn().Bulk(ctx, func(ctx context.Context) (err error) {
			last, err = b.runSilent(ctx, statements)
			return err
		})
		if last.result != nil {
			if err == nil {
				err = b.show(ctx, last)
			}
			last.result.Close()
		}
		if errors.Is(err, errNoMoreStatements) {
			return nil
		}
		if err != nil {
			return numbered(err)
		}
	}
}

var errNoMoreStatements = errors.New("no more statements")

// read works on the side, since a read from a pipe cannot be interrupted.
func (b *batch) read(ctx context.Context) <-chan incoming {
	statements := make(chan incoming)
	go func() {
		reader := script.NewReader(b.source)
		reader.SetCharset(b.source.charset)
		for next := (incoming{}); next.err == nil; {
			if next.statement, next.err = reader.Next(); errors.Is(next.err, io.EOF) {
				next.err = errNoMoreStatements
			}
			select {
			case statements <- next:
			case <-ctx.Done():
				return
			}
		}
	}()
	return statements
}

// runSilent runs statements until one has something to show, or it is time to save.
func (b *batch) runSilent(ctx context.Context, statements <-chan incoming) (executed, error) {
	due := time.After(saveEvery)
	for {
		select {
		case <-ctx.Done():
			return executed{}, ctx.Err()
		case <-due:
			return executed{}, nil
		case next := <-statements:
			if next.err != nil {
				return executed{}, next.err
			}
			result, err := b.session.Run(ctx, next.statement)
			if err != nil {
				return executed{}, err
			}
			if result.Columns != nil || len(result.Notices) > 0 || b.confirms(next.statement) {
				return executed{next.statement, result}, nil
			}
			result.Close()
		}
	}
}

func (b *batch) confirms(statement script.Statement) bool {
	return b.source.typed && b.format == rowtext.Table && changesRows(statement)
}

func (b *batch) show(ctx context.Context, o executed) error {
	rows, err := b.print(ctx, o.result)
	if err == nil && b.confirms(o.statement) {
		b.notice("%s", summary(o, rows))
	}
	return err
}
