package cli

import (
	"fmt"
	"regexp"
)

// usage is an error in the command line.
type usage struct{ error }

// usageError returns an error that gives exit status 2.
func usageError(format string, args ...any) error {
	return usage{fmt.Errorf(format, args...)}
}

var urlPassword = regexp.MustCompile(`(://[^\s:/@]*:)(\S*)@`)

// hidePasswords covers a URL that a message quotes because it was given in the
// wrong place, such as that of a command or a file.
func hidePasswords(message string) string {
	return urlPassword.ReplaceAllStringFunc(message, func(match string) string {
		parts := urlPassword.FindStringSubmatch(match)
		if parts[2] == "PASSWORD" { // A message's own pattern for a URL.
			return match
		}
		return parts[1] + "***@"
	})
}
