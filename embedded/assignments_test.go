package embedded_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	luaAction     = regexp.MustCompile(`{{.*?}}`)
	luaAssignment = regexp.MustCompile(`^(?:.*\b(?:then|else|do) )?([A-Za-z_][^=]*,[^=]*[^=~<>]) = (.*?)(?: end)?$`)
	luaOtherLine  = regexp.MustCompile(`^(local|for|if|elseif|while|return|function)\b|[({]`)
	luaName       = regexp.MustCompile(`^\w+$`)
	luaCall       = regexp.MustCompile(`^[\w.:]+\(.*\)$`)
)

// luaList splits at the commas outside brackets.
func luaList(text string) []string {
	var items []string
	depth, start := 0, 0
	for i, c := range text + "," {
		switch {
		case strings.ContainsRune("([{", c):
			depth++
		case strings.ContainsRune(")]}", c):
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return items
}

// miscompiled says why gopher-lua, which runs the engine's scripts, may get a line's
// multiple assignment wrong. It assigns a local before it evaluates the later values, and
// loses count of its registers at a field. Either goes unnoticed until the data is wrong.
func miscompiled(line string) string {
	match := luaAssignment.FindStringSubmatch(luaAction.ReplaceAllString(strings.TrimSpace(line), "X"))
	if match == nil || luaOtherLine.MatchString(match[1]) {
		return ""
	}
	targets, values := luaList(match[1]), luaList(match[2])
	for i, target := range targets {
		if !luaName.MatchString(target) {
			continue
		}
		if i+1 < len(targets) && !luaName.MatchString(targets[i+1]) {
			return "a name stands before a field"
		}
		mention := regexp.MustCompile(`(^|[^\w.])` + target + `\b`)
		if i+1 < len(values) && slices.ContainsFunc(values[i+1:], mention.MatchString) {
			return "a later value reads " + target
		}
		if i+1 < len(values) && luaCall.MatchString(values[i]) {
			return "a call for a name is not the last value"
		}
		for j, field := range targets[:min(i, len(values))] {
			if !luaName.MatchString(field) && (values[j] == target || strings.HasPrefix(field, target+"[") || strings.HasPrefix(field, target+".")) {
				return "an earlier field uses " + target
			}
		}
	}
	return ""
}

func TestRiskyAssignmentsAreKnown(t *testing.T) {
	for line, risky := range map[string]bool{
		"rows, listed[n] = rows + 1, place":     true,
		"if x then a, b = b, a end":             true,
		"t[1], a = a, 2":                        true,
		"t.x, t = 1, {}":                        true,
		"a, b = f(a), 1":                        true,
		"t[n + 1], n = {{.ID \"r\"}}, n + 1":    false,
		"low, high = high + 1, high * 2 + 1":    false,
		"answer, position = plan(position + 1)": false,
		"local a, b = b, a":                     false,
	} {
		if why := miscompiled(line); (why != "") != risky {
			t.Errorf("%s: got %q", line, why)
		}
	}
}

func TestNoScriptHasAnAssignmentThatTheEngineGetsWrong(t *testing.T) {
	root, scripts := os.DirFS(".."), 0
	for _, dir := range []string{"internal", "pattern"} {
		err := fs.WalkDir(root, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".lua") {
				return err
			}
			text, err := fs.ReadFile(root, path)
			for n, line := range strings.Split(string(text), "\n") {
				if why := miscompiled(line); why != "" && !strings.HasPrefix(strings.TrimSpace(line), "--") {
					t.Errorf("%s:%d: split this assignment: %s", path, n+1, why)
				}
			}
			scripts++
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if scripts == 0 {
		t.Error("found no scripts")
	}
}
