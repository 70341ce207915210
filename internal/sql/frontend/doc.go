// Package frontend reads MySQL and MariaDB text. A Session runs statements on a
// database; a Dump translates those of a dump without one. Only this package
// and those under it import the parser.
package frontend
