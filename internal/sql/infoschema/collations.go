package infoschema

import (
	"slices"
	"strings"
)

type characterSet struct {
	name, collation, description string
	// longest is the most bytes of one character.
	longest int
}

var characterSets = []characterSet{
	{"utf8mb3", "utf8mb3_general_ci", "UTF-8 Unicode", 3},
	{"utf8mb4", "utf8mb4_general_ci", "UTF-8 Unicode", 4},
	{"binary", "binary", "Binary pseudo charset", 1},
}

type collation struct {
	name           string
	id, sortLength int
}

// collations are those under which relkey compares as MariaDB does.
var collations = []collation{
	{"utf8mb3_general_ci", 33, 1}, {"utf8mb3_bin", 83, 1},
	{"utf8mb4_general_ci", 45, 1}, {"utf8mb4_bin", 46, 1}, {"utf8mb4_nopad_bin", 1070, 1},
	{"binary", 63, 1},
}

func characterSetOf(collation string) string {
	name, _, _ := strings.Cut(collation, "_")
	return name
}

func (c collation) isDefault() string {
	return choose(slices.ContainsFunc(characterSets, func(set characterSet) bool { return set.collation == c.name }), "Yes", "")
}

func (m *maker) characterSets() error {
	for _, set := range characterSets {
		m.add(set.name, set.collation, set.description, set.longest)
	}
	return nil
}

func (m *maker) collations() error {
	for _, c := range collations {
		m.add(c.name, characterSetOf(c.name), c.id, c.isDefault(), "Yes", c.sortLength)
	}
	return nil
}

func (m *maker) applicability() error {
	for _, c := range collations {
		m.add(c.name, characterSetOf(c.name), c.name, c.id, c.isDefault())
	}
	return nil
}
