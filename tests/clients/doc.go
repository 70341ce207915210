// Package clients runs other people's MySQL clients and applications, unchanged, against
// relkey serve and against a real MariaDB, and compares what they see.
//
// It is a module of its own, so that relkey's users do not download those clients. The
// ones that are not in Go come from scripts/install-clients; make test-all runs both.
package clients
