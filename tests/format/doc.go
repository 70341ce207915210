// Package format has no code. Its tests open the keys that each version of the
// storage format wrote, which are kept in testdata. Followers' hashes are there
// too; the tests of package follow resume from them, since that needs a source.
package format
