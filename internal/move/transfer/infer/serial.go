package infer

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A spreadsheet counts days, and saves a date that has lost its format as that count.

// The counts of five digits, from 1927, up to the year 2100.
const firstSerial, lastSerial = 10000, 73050

var (
	wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	dateName  = regexp.MustCompile(`(?i)(^|\PL)((birth)?date|birthday|birth|born|dob|day|datetime|timestamp|created|updated|modified|` +
		`due|deadline|expires|expiry|since|until|\pL*datum|fecha|дата)(\PL|$)|\PL(at|on)$|日期|时间|生日|日付`)
)

func isSerial(text string) bool {
	whole := digits(text)
	days, _ := strconv.Atoi(text[:whole])
	return days >= firstSerial && days <= lastSerial && (whole == len(text) || strings.ContainsRune(".,", rune(text[whole])))
}

// doubtSerials returns a remark if a column's name and numbers both suggest dates.
func (p *Profile) doubtSerials(name string) string {
	if p.serials < p.seen || !dateName.MatchString(wordStart.ReplaceAllString(name, "$1 $2")) {
		return ""
	}
	first := p.first[numbers]
	days, _ := strconv.Atoi(first.text[:digits(first.text)])
	date := time.Date(1899, time.December, 30+days, 0, 0, 0, 0, time.UTC)
	return fmt.Sprintf("has numbers that may be a spreadsheet's dates: %s, which would be %s "+
		"(if so, format the column as a date and save the file again)", first, date.Format(time.DateOnly))
}
