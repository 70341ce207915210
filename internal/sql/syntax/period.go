package syntax

// bridgePeriod takes out a clause of CREATE TABLE at i that defines one of
// MariaDB's periods, or a key over one. It reports whether there was such a clause.
func (r *rewriter) bridgePeriod(i int) bool {
	if !r.match(i-1, ",") {
		return false
	}
	switch end := r.closing(min(i, len(r.tokens)-1)); {
	case r.match(i, "PERIOD", "FOR"):
		r.omit(i-1, end, "PERIOD FOR "+r.at(i+2).Value())
	case notColumns[r.at(i).Keyword()] && r.match(end-2, "WITHOUT", "OVERLAPS"):
		r.omit(i-1, end, "a key WITHOUT OVERLAPS")
	default:
		return false
	}
	return true
}

// bridgeVersioning takes out what starts at i, if it is about the history of rows.
func (r *rewriter) bridgeVersioning(i int) {
	switch start := r.skip(i, "GENERATED", "ALWAYS"); {
	case r.match(i, "WITH", "SYSTEM", "VERSIONING"):
		r.omit(i, i+2, "SYSTEM VERSIONING")
	case r.match(i, "WITHOUT", "SYSTEM", "VERSIONING"):
		r.drop(i, 3)
	case r.match(start, "AS", "ROW", "START"), r.match(start, "AS", "ROW", "END"):
		r.drop(i, start+3-i)
	}
}

// omit takes out the tokens from first to last, which change meaning.
func (r *rewriter) omit(first, last int, feature string) {
	r.drop(first, last+1-first)
	r.tree.Omitted = append(r.tree.Omitted, feature)
}
