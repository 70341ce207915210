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
	{"gbk", "gbk_chinese_ci", "GBK Simplified Chinese", 2},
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
	{"utf8mb3_unicode_ci", 192, 8}, {"utf8mb3_unicode_520_ci", 214, 8},
	{"utf8mb4_unicode_ci", 224, 8}, {"utf8mb4_unicode_520_ci", 246, 8},
	{"utf8mb4_uca1400_ai_ci", 2304, 8}, {"utf8mb4_0900_ai_ci", 255, 0}, {"gbk_chinese_ci", 28, 1},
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
