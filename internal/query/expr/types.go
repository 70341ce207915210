package expr

// Derivation is how firmly text holds its collation when it meets other text.
// The greater one wins.
type Derivation int8

// The derivations.
const (
	// DerivationNull is that of a bare NULL.
	DerivationNull Derivation = iota - 3
	// DerivationNumber is that of a number or time turned into text.
	DerivationNumber
	// DerivationLiteral is that of a literal or a placeholder.
	DerivationLiteral
	// DerivationColumn, the zero one, is that of a column.
	DerivationColumn
	// DerivationExplicit comes from COLLATE.
	DerivationExplicit
)
