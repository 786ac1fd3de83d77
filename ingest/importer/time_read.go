package importer

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
)

// clock reads a source's times. It never uses this machine's zone.
type clock struct {
	// perUnit is the nanoseconds in one unit of an epoch time, or nil if the format is not one.
	perUnit *big.Rat
	// zoned are Go layouts with an offset, and local those without.
	zoned, local []string
	zone         *time.Location
	dst          string
	mismatch     error
}

var (
	epochUnits = map[string]*big.Rat{
		"epoch_seconds": big.NewRat(1e9, 1), "epoch_millis": big.NewRat(1e6, 1),
		"epoch_micros": big.NewRat(1e3, 1), "epoch_nanos": big.NewRat(1, 1),
	}
	// Go reads a fraction after the seconds whether or not the layout has one.
	directives = strings.NewReplacer(".%f", "", ",%f", "", "%Y", "2006", "%y", "06", "%m", "1", "%b", "Jan", "%B", "January",
		"%d", "2", "%a", "Mon", "%H", "15", "%I", "3", "%p", "PM", "%M", "04", "%S", "05")
	validFormat = regexp.MustCompile(`^([.,]%f|%[YymbBdaHIpMSz]|[^%\d_])+$`)
	formatNeeds = []*regexp.Regexp{regexp.MustCompile(`%[Yy]`), regexp.MustCompile(`%[mbB]`), regexp.MustCompile(`%d`)}
	// yearFirst are the forms that have one reading, and so need no format.
	yearFirst = []string{
		"%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S%z", "%Y-%m-%d %H:%M:%S %z", "%Y-%m-%dT%H:%M%z",
		"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d",
		"%Y/%m/%d %H:%M:%S", "%Y/%m/%d %H:%M", "%Y/%m/%d",
	}
)

func newClock(format, zone, dst string) (c *clock, err error) {
	c = &clock{dst: dst, perUnit: epochUnits[format], mismatch: fmt.Errorf("is not a time in the format %s", format)}
	if zone != "" {
		if c.zone, err = time.LoadLocation(zone); err != nil || zone == "Local" {
			return nil, errors.New("zone must be an IANA name, such as Europe/London or UTC")
		}
	}
	switch {
	case format == "":
		c.perUnit = epochUnits["epoch_millis"]
		c.mismatch = errors.New(`is neither a year-first time nor epoch milliseconds; give its format in the mapping, such as "%d/%m/%Y %H:%M"`)
		for _, format := range yearFirst {
			c.allow(format)
		}
	case c.perUnit == nil:
		if err := checkFormat(format); err != nil {
			return nil, err
		}
		if c.allow(format); c.local != nil && c.zone == nil {
			return nil, errors.New("a format without %z needs a zone")
		}
	}
	return c, nil
}

func checkFormat(format string) error {
	valid := validFormat.MatchString(format) && strings.Contains(format, "%I") == strings.Contains(format, "%p")
	for _, part := range formatNeeds {
		valid = valid && part.MatchString(format)
	}
	if !valid {
		return errors.New("format must be epoch_seconds, epoch_millis, epoch_micros or epoch_nanos, " +
			"or give a year, month and day with %Y %y %m %b %B %d %a %H %I (with %p) %M %S .%f %z")
	}
	return nil
}

func (c *clock) allow(format string) {
	layout := directives.Replace(format)
	if !strings.Contains(layout, "%z") {
		c.local = append(c.local, layout)
		return
	}
	for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
		c.zoned = append(c.zoned, strings.Replace(layout, "%z", offset, 1))
	}
}

// read returns the instant that text names. The time package's errors quote their input, so none is passed on.
func (c *clock) read(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if c.perUnit != nil && decimalNumber.MatchString(text) {
		units, _ := new(big.Rat).SetString(text)
		units.Mul(units, c.perUnit)
		if nanos := new(big.Int).Div(units.Num(), units.Denom()); nanos.IsInt64() {
			return time.Unix(0, nanos.Int64()), nil
		}
	}
	for _, layout := range c.local {
		if wall, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return c.inZone(wall)
		}
	}
	for _, layout := range c.zoned {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, nil
		}
	}
	return time.Time{}, c.mismatch
}

// inZone finds the instant at which the zone's clocks showed wall. Around a change of the clocks there are two, or none.
func (c *clock) inZone(wall time.Time) (time.Time, error) {
	if c.zone == nil {
		return time.Time{}, errors.New("has no UTC offset; give its zone in the mapping")
	}
	reading := func(near time.Duration) (t time.Time, shown bool) {
		_, offset := wall.Add(near).In(c.zone).Zone()
		t = wall.Add(-time.Duration(offset) * time.Second)
		_, actual := t.In(c.zone).Zone()
		return t, actual == offset
	}
	before, shownBefore := reading(-24 * time.Hour)
	after, shownAfter := reading(24 * time.Hour)
	switch {
	case before.Equal(after) || shownBefore && !shownAfter:
		return before, nil
	case shownAfter && !shownBefore:
		return after, nil
	case c.dst == "earlier":
		return slices.MinFunc([]time.Time{before, after}, time.Time.Compare), nil
	case c.dst == "later":
		return slices.MaxFunc([]time.Time{before, after}, time.Time.Compare), nil
	case shownBefore:
		return time.Time{}, fmt.Errorf("is a time that clocks in %s showed twice; set dst to earlier or later", c.zone)
	}
	return time.Time{}, fmt.Errorf("is a time that clocks in %s skipped; check the zone, or set dst to earlier or later", c.zone)
}
