// Package release gets the last commit as a user would, by go install, as a
// dependency and as an archive, and runs it outside the checkout. That compiles
// every dependency afresh, so those tests need RELKEY_TEST_LONG=1.
package release
