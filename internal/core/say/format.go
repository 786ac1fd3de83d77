// Package say writes numbers, metrics and fields as people read them, for pages and for e-mail alike.
package say

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"peerlens/internal/core/event"
)

// NotMeasured stands for a number that does not exist, which is not the same as zero.
const NotMeasured = "Not measured"

var english = message.NewPrinter(language.English)

// Format writes numbers of one kind.
type Format struct {
	// Full is for stats, tables and tooltips, and Short for a chart's axis.
	Full, Short func(float64) string
	// rate marks a share, whose change is told in percentage points.
	rate bool
	// Whole marks numbers that have no fractions.
	Whole bool
}

// The formats. A Rate is from 0 to 1.
var (
	Count        = Format{Full: grouped, Short: compact, Whole: true}
	Decimal      = Format{Full: func(v float64) string { return english.Sprintf("%.1f", v) }, Short: compact}
	Precise      = Format{Full: precise, Short: compact}
	Milliseconds = Format{Full: func(v float64) string { return grouped(v) + " ms" }, Short: func(v float64) string { return compact(v) + " ms" }}
	Seconds      = Format{Full: Duration, Short: Duration}
	Rate         = Format{
		Full:  func(v float64) string { return fmt.Sprintf("%.1f%%", 100*v) },
		Short: func(v float64) string { return compact(100*v) + "%" },
		rate:  true,
	}
)

// Money is the format of minor units of a currency. Without a known currency, the units are shown as they are.
func Money(code string) Format {
	digits, known := event.MinorDigits(code)
	if !known {
		return Count
	}
	symbol := code
	if unit, err := currency.ParseISO(code); err == nil {
		symbol = english.Sprint(currency.Symbol(unit))
	}
	if symbol == code {
		symbol += "\u00a0"
	}
	write := func(amount func(float64) string) func(float64) string {
		return func(minor float64) string {
			text := symbol + amount(math.Abs(minor)/math.Pow10(digits))
			if minor < 0 {
				return "−" + text
			}
			return text
		}
	}
	return Format{Whole: true, Short: write(compact), Full: write(func(v float64) string { return english.Sprintf("%.*f", digits, v) })}
}

// SameUnit reports whether numbers in the two formats can share an axis.
func (f Format) SameUnit(other Format) bool { return f.Full(1) == other.Full(1) }

// Or writes v in full, or returns missing when v is nil.
func (f Format) Or(v *float64, missing string) string {
	if v == nil {
		return missing
	}
	return f.Full(*v)
}

// Change is how a number moved. The zero Change means that there is nothing to compare with.
type Change struct {
	Text    string
	Verdict Verdict
}

// Verdict says whether a change is welcome.
type Verdict int

// The verdicts.
const (
	Worse Verdict = iota - 1
	Same
	Better
)

// Change compares now with before.
func (f Format) Change(now, before *float64, lowerIsBetter bool) Change {
	if now == nil || before == nil || (*before == 0 && !f.rate) {
		return Change{}
	}
	delta, unit := 100*(*now-*before), " pt"
	if !f.rate {
		delta, unit = delta/math.Abs(*before), "%"
	}
	if math.Abs(delta) < 0.05 {
		return Change{"No change", Same}
	}
	arrow, verdict := "↑", Better
	if delta < 0 {
		arrow = "↓"
	}
	if (delta < 0) != lowerIsBetter {
		verdict = Worse
	}
	size := Decimal.Full(math.Abs(delta))
	if math.Abs(delta) >= 100 {
		size = grouped(math.Abs(delta))
	}
	return Change{arrow + " " + size + unit, verdict}
}

// Difference writes how far a number has moved, with its sign. That of a rate is in percentage points.
func (f Format) Difference(by float64) string {
	sign := "+"
	if by < 0 {
		sign = "−"
	}
	if f.rate {
		return fmt.Sprintf("%s%.2f pt", sign, 100*math.Abs(by))
	}
	return sign + f.Full(math.Abs(by))
}

// Duration writes some seconds in their largest unit and the next, such as "2 min 5 s".
func Duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second)).Round(time.Second)
	both := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		words := strconv.Itoa(int(d/large)) + largeName
		if left := int(d % large / small); left > 0 {
			words += " " + strconv.Itoa(left) + smallName
		}
		return words
	}
	switch day := 24 * time.Hour; {
	case seconds > 0 && seconds < 1:
		return "under 1 s"
	case d < time.Minute:
		return strconv.Itoa(int(d/time.Second)) + " s"
	case d < time.Hour:
		return both(time.Minute, " min", time.Second, " s")
	case d < 2*day:
		return both(time.Hour, " h", time.Minute, " min")
	default:
		return both(day, " days", time.Hour, " h")
	}
}

// Span writes the time from one instant up to another: as days if those are whole or many, and else with the hours.
func Span(from, to time.Time) string {
	const date, clock = "2 Jan 2006", "15:04"
	last := to.Add(-time.Millisecond)
	if whole := from.Format(clock) == "00:00" && to.Format(clock) == "00:00"; whole || to.Sub(from) > 72*time.Hour {
		switch {
		case from.Year() != last.Year():
			return from.Format(date) + " – " + last.Format(date)
		case from.YearDay() == last.YearDay():
			return last.Format(date)
		}
		return from.Format("2 Jan") + " – " + last.Format(date)
	}
	if from.YearDay() == last.YearDay() {
		return from.Format(date+", "+clock) + "–" + to.Format(clock)
	}
	return from.Format("2 Jan, "+clock) + " – " + to.Format(date+", "+clock)
}

// Ago says roughly how long ago something was.
func Ago(age time.Duration) string {
	switch {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", age/(24*time.Hour))
	}
}

// Words turns a name such as mobile_phone into "Mobile phone".
func Words(name string) string {
	if name == "ml" {
		return "ML"
	}
	_, first := utf8.DecodeRuneInString(name)
	return strings.ToUpper(name[:first]) + strings.ReplaceAll(name[first:], "_", " ")
}

func grouped(v float64) string { return english.Sprintf("%.0f", v) }

// precise suits a number of unknown size: two decimal places, or three digits of a small one.
func precise(v float64) string {
	if math.Abs(v) < 1 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	return strings.TrimSuffix(english.Sprintf("%.2f", v), ".00")
}

func compact(v float64) string {
	suffixes := []string{"", "k", "M", "B", "T"}
	for math.Abs(v) >= 1000 && len(suffixes) > 1 {
		v, suffixes = v/1000, suffixes[1:]
	}
	return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64) + suffixes[0]
}

// Hidden stands for a number that is withheld to protect a small group.
const Hidden = "Hidden"

// CountOrHidden writes a count of a funnel or a retention table.
func CountOrHidden(n *int64) string {
	if n == nil {
		return Hidden
	}
	return Count.Full(float64(*n))
}
