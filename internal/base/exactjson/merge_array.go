package exactjson

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

var errAmbiguous = errors.New("a stored element has members that the struct lacks, " +
	"and may have been either edited or replaced")

// mergeArray must first find which stored element each written one was, since elements
// may have been added, removed, moved or edited. Two are taken for the same if all their
// known members are equal, or else if they alone have their first member, mostly an id.
func mergeArray(element reflect.Type, stored, written string) (string, error) {
	old, texts := elementsOf(stored), elementsOf(written)
	if !HasStruct(element) || len(old) == 0 || len(texts) == 0 {
		return written, nil
	}
	known := make([]string, len(old))
	for i := range old {
		known[i] = knownPart(element, old[i])
	}
	p := pairing{known: known, written: texts, origin: map[int]int{}, taken: map[int]bool{}}
	p.pairEqual()
	p.pairByFirstMember()
	hasUnpaired := len(p.origin) < len(texts)
	for i := range old {
		if hasUnpaired && !p.taken[i] && hasUnknownMembers(element, old[i], known[i]) {
			return "", errAmbiguous
		}
	}
	for i, from := range p.origin {
		merged, err := Merge(element, old[from], texts[i])
		if err != nil {
			return "", err
		}
		texts[i] = merged
	}
	return "[" + strings.Join(texts, ",") + "]", nil
}

// elementsOf returns an array's elements, or none for other JSON.
func elementsOf(text string) []string {
	var elements []json.RawMessage
	if json.Unmarshal([]byte(text), &elements) != nil {
		return nil
	}
	texts := make([]string, len(elements))
	for i := range elements {
		texts[i] = string(elements[i])
	}
	return texts
}

// knownPart returns JSON as a program that has type t would write it back.
func knownPart(t reflect.Type, text string) string {
	v := reflect.New(t).Elem()
	if Unmarshal(text, v) != nil {
		return text
	}
	known, _ := marshal(v) // An empty text is equal to no element.
	return known
}

func hasUnknownMembers(t reflect.Type, stored, known string) bool {
	merged, err := Merge(t, stored, known)
	return err != nil || merged != known
}

// pairing gives written elements the stored ones that they come from.
type pairing struct {
	known, written []string
	origin         map[int]int
	taken          map[int]bool
}

func (p *pairing) pair(written, stored int) bool {
	_, paired := p.origin[written]
	if paired || p.taken[stored] {
		return false
	}
	p.origin[written], p.taken[stored] = stored, true
	return true
}

// pairEqual pairs equal elements: first those that have not moved, then the rest in their order.
func (p *pairing) pairEqual() {
	free := map[string][]int{}
	for i, text := range p.known {
		if len(p.known) == len(p.written) && text == p.written[i] {
			p.pair(i, i)
		} else {
			free[text] = append(free[text], i)
		}
	}
	for i, text := range p.written {
		if len(free[text]) > 0 && p.pair(i, free[text][0]) {
			free[text] = free[text][1:]
		}
	}
}

func (p *pairing) pairByFirstMember() {
	if len(p.origin) == len(p.written) {
		return
	}
	stored := byFirstMember(p.known)
	for first, written := range byFirstMember(p.written) {
		if len(written) == 1 && len(stored[first]) == 1 {
			p.pair(written[0], stored[first][0])
		}
	}
}

// byFirstMember returns the positions of the objects that start with each member.
func byFirstMember(elements []string) map[member][]int {
	positions := map[member][]int{}
	for i, text := range elements {
		members, _ := membersOf(text)
		if len(members) > 0 {
			positions[members[0]] = append(positions[members[0]], i)
		}
	}
	return positions
}
