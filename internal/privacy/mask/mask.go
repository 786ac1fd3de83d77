// Package mask holds the functions that hide part of a value. They count characters, not bytes.
// A value too short to hide anything of is hidden whole.
package mask

import (
	"strconv"
	"strings"
	"time"
)

// KeepFirst hides all but the first n characters.
func KeepFirst(s string, n int) string { return keep([]rune(s), n, 0) }

// KeepLast hides all but the last n characters.
func KeepLast(s string, n int) string { return keep([]rune(s), 0, n) }

// Middle hides all but n characters at each end. With n of 0 it keeps a third at each end.
func Middle(s string, n int) string {
	chars := []rune(s)
	if n == 0 {
		n = len(chars) / 3
	}
	return keep(chars, n, n)
}

func keep(chars []rune, first, last int) string {
	if last >= len(chars)-first {
		first, last = 0, 0
	}
	return string(chars[:first]) + strings.Repeat("*", len(chars)-first-last) + string(chars[len(chars)-last:])
}

var dateLayouts = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "20060102", "2006年1月2日", "2006-01"}

// Month returns the first day of a date's month, as 2006-01-02. It reads dates, times as they
// are written, and epoch seconds or milliseconds in UTC. Anything else is hidden whole.
func Month(s string) string {
	const firstDay = "2006-01"
	date := strings.TrimSpace(s)
	if end := strings.IndexAny(date, "Tt "); end >= 0 {
		date = date[:end]
	}
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, date); err == nil {
			return t.Format(firstDay) + "-01"
		}
	}
	// Ten digits of seconds last until 2286, and eleven of milliseconds began in April 1970.
	if n, err := strconv.ParseInt(s, 10, 64); err == nil && max(n, -n) >= 1e8 && max(n, -n) < 1e13 {
		if max(n, -n) < 1e10 {
			n *= 1000
		}
		return time.UnixMilli(n).UTC().Format(firstDay) + "-01"
	}
	return keep([]rune(s), 0, 0)
}
