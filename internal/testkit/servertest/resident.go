package servertest

import "strings"

// With returns a URL with further parameters, such as "resident=always".
func With(url, parameters string) string {
	if strings.Contains(url, "?") {
		return url + "&" + parameters
	}
	return url + "?" + parameters
}

// Resident returns a URL whose tables are resident from their first query on.
func Resident(url string) string { return With(url, "resident=always") }
