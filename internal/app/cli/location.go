package cli

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// location words where a command works, without any password.
func (a *app) location(cmd *cobra.Command) string {
	address, namespace := a.locate(cmd)
	if namespace != "" {
		return withoutPasswords(address) + ", in the namespace " + namespace
	}
	return withoutPasswords(address)
}

// commandLine returns how a command starts that works on the same data, in any directory.
func (a *app) commandLine(cmd *cobra.Command) string {
	address, namespace := a.locate(cmd)
	if path, isFile := strings.CutPrefix(address, "file:"); isFile && !filepath.IsAbs(path) {
		if absolute, err := filepath.Abs(path); err == nil {
			address = "file:" + absolute
		}
	}
	line := "relkey --url " + shellWord(withoutPasswords(address))
	if namespace != "" {
		line += " --namespace " + shellWord(namespace)
	}
	return line
}

// withoutPasswords puts the word PASSWORD in the place of each that a server's URL has.
func withoutPasswords(address string) string {
	const placeholder = "PASSWORD"
	if strings.HasPrefix(address, "file:") || strings.HasPrefix(address, "mem:") {
		return address
	}
	u, err := url.Parse(address)
	if err != nil {
		return "URL"
	}
	if _, has := u.User.Password(); has {
		u.User = url.UserPassword(u.User.Username(), placeholder)
	}
	query := u.Query()
	for name := range query {
		if strings.Contains(name, "password") {
			query.Set(name, placeholder)
			u.RawQuery = query.Encode()
		}
	}
	return u.String()
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a POSIX shell, if it must be.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
