// Package api holds only a test. It holds the exported Go names to those of the last release.
package api
