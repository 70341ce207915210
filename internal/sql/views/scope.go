package views

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Scope is what the names in a query can stand for.
type Scope struct {
	Table func(name string) (*schema.Table, error)
	Views map[string]*schema.View
	// Temporary has the names in Table of a session's temporary tables, which no view can read.
	Temporary map[string]string
	// Session gives the value of a function such as DATABASE(). If it is nil, that is NULL.
	Session func(lower.Variable) value.Value
}

// Query returns the logical form of a view.
func (s Scope) Query(saved *schema.View) (*query.View, error) { return s.lower(saved, false) }

// lower gives each * its offset if marked is set.
func (s Scope) lower(saved *schema.View, marked bool) (*query.View, error) {
	tree, err := syntax.Parse(script.Text(saved.Query), syntax.Mode{})
	if err != nil {
		return nil, fmt.Errorf("view %s: %w", saved.Name, err)
	}
	v := &query.View{
		Name: saved.Name, Columns: saved.Columns, Reads: saved.Reads,
		Materialized: saved.Algorithm == "TEMPTABLE", Check: saved.Check != "NONE", Cascaded: saved.Check == "CASCADED",
	}
	l := lower.New(tree)
	l.MarkStars = marked
	l.Inline = func(variable lower.Variable) value.Value {
		v.Private = true
		if s.Session == nil {
			return value.Value{}
		}
		return s.Session(variable)
	}
	v.Query = l.Locked(l.Select(tree.Node))
	return v, l.Err
}

// Describe resolves the names of a query, given the arguments of its placeholders.
func (s Scope) Describe(ctx context.Context, q *query.Select, args []value.Value) (*plan.Outline, error) {
	find := func(name string) (*query.View, error) {
		if s.Views[name] == nil {
			return nil, nil
		}
		return s.Query(s.Views[name])
	}
	env := &expr.Env{Context: ctx, Args: args, Now: time.Now().UTC()}
	return plan.Describe(q, plan.Context{Table: s.Table, View: find, Temporary: s.Temporary, Env: env})
}

// Outline describes the rows of one of the views.
func (s Scope) Outline(ctx context.Context, name string) (*plan.Outline, error) {
	s.Temporary = nil
	return s.Describe(ctx, &query.Select{Items: []query.Item{{}}, From: &query.Table{Name: name}}, nil)
}

// Define checks a draft against the tables and the other views, and returns the view to store.
func (s Scope) Define(ctx context.Context, draft schema.View) (*schema.View, error) {
	if err := schema.CheckName(draft.Name); err != nil {
		return nil, err
	}
	s = s.without(draft.Name)
	written, err := s.describeDraft(ctx, &draft)
	if err != nil {
		return nil, err
	}
	for name := range written.Reads {
		if s.Temporary[name] != "" {
			return nil, fault.New(fault.ErrInvalid, "a view cannot read the temporary table %s", name).Numbered(1352)
		}
	}
	if draft.Check != "NONE" && (!written.Updatable || draft.Algorithm == "TEMPTABLE") {
		return nil, fault.New(fault.ErrInvalid, "CHECK OPTION needs a view that can be written through").
			InTable(draft.Name).Numbered(1368)
	}
	names, err := columnNames(&draft, written)
	if err != nil {
		return nil, err
	}
	draft.Query, draft.Reads, draft.Columns = spellStars(draft.Query, written.Stars), written.Reads, nil
	spelt, err := s.describeDraft(ctx, &draft)
	if err == nil && !slices.EqualFunc(names, spelt.Columns, func(name string, c schema.Column) bool { return name == c.Name }) {
		draft.Columns = names
	}
	return &draft, err
}

// without hides a view, so that its new query cannot read it, not even through others.
func (s Scope) without(view string) Scope {
	table := s.Table
	s.Views = maps.Clone(s.Views)
	delete(s.Views, view)
	s.Table = func(name string) (*schema.Table, error) {
		if name == view {
			return nil, fault.New(fault.ErrSchema, "a view cannot read itself").InTable(view).Numbered(fault.NoSuchTable)
		}
		return table(name)
	}
	return s
}

func (s Scope) describeDraft(ctx context.Context, draft *schema.View) (*plan.Outline, error) {
	v, err := s.lower(draft, true)
	if err != nil {
		return nil, err
	}
	return s.Describe(ctx, v.Query, nil)
}

// longestName is the most characters of a name that MariaDB takes from an expression's text.
const longestName = 64

func columnNames(draft *schema.View, outline *plan.Outline) ([]string, error) {
	names := slices.Clone(draft.Columns)
	if len(names) > 0 && len(names) != len(outline.Columns) {
		return nil, fault.New(fault.ErrInvalid, "the view names %d columns, and its query has %d",
			len(names), len(outline.Columns)).InTable(draft.Name).Numbered(1353)
	}
	for i := len(names); i < len(outline.Columns); i++ {
		name := outline.Columns[i].Name
		if name == "" || strings.HasSuffix(name, " ") || utf8.RuneCountInString(name) > longestName {
			name = fmt.Sprint("Name_exp_", i+1)
		}
		names = append(names, name)
	}
	if len(draft.Columns) == 0 {
		tellApart(names, outline.Unnamed)
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[strings.ToLower(name)] {
			return nil, fault.New(fault.ErrInvalid, "duplicate column name %q", name).
				InTable(draft.Name).Numbered(fault.DuplicateColumn)
		}
		seen[strings.ToLower(name)] = true
	}
	return names, nil
}

// tellApart renames, as MariaDB does, the expressions without an alias whose names are taken.
func tellApart(names []string, unnamed []bool) {
	places := map[string]int{}
	attempts := map[string]int{}
	for i, name := range names {
		key := strings.ToLower(name)
		earlier, taken := places[key]
		renamed := i
		switch {
		case !taken:
			places[key] = i
			continue
		case unnamed[i]:
		case unnamed[earlier]:
			renamed, places[key] = earlier, i
		default:
			continue
		}
		for old := names[renamed]; taken; attempts[key]++ {
			names[renamed] = spareName(old, attempts[key], renamed)
			_, taken = places[strings.ToLower(names[renamed])]
		}
		places[strings.ToLower(names[renamed])] = renamed
	}
}

// spareName returns another name for a column, and a different one for each attempt.
func spareName(name string, attempt, column int) string {
	spare := "My_exp_" + name
	if attempt > 0 {
		spare = fmt.Sprint("My_exp_", attempt, "_", name)
	}
	if utf8.RuneCountInString(spare) > longestName {
		return fmt.Sprint("Name_exp_", column+1+attempt)
	}
	return spare
}

// spellStars replaces each * or t.* with its columns, given by the offset at which it starts.
func spellStars(text string, stars map[int][]expr.Column) string {
	var pending []expr.Column
	return join(text, tokenize(text), func(_ int, token script.Token) string {
		if pending == nil {
			pending = stars[token.Offset]
		}
		switch {
		case pending == nil:
			return token.Text
		case !token.Is("*"):
			return ""
		}
		names := make([]string, len(pending))
		for i, c := range pending {
			names[i] = sqltext.Name(c.Table) + "." + sqltext.Name(c.Name)
		}
		pending = nil
		return strings.Join(names, ", ")
	})
}

// InOrder returns views so that each comes after those of them that it reads.
func InOrder(all map[string]*schema.View) []*schema.View {
	var ordered []*schema.View
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if seen[name] || all[name] == nil {
			return
		}
		seen[name] = true
		for _, read := range slices.Sorted(maps.Keys(all[name].Reads)) {
			visit(read)
		}
		ordered = append(ordered, all[name])
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		visit(name)
	}
	return ordered
}
