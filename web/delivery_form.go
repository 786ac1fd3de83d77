package web

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/a-h/templ"

	"peerlens/auth"
	"peerlens/internal/problem"
	"peerlens/internal/store"
	"peerlens/web/ui"
)

// deliveryForm is a form that was refused, with what was typed in it. The zero value is a fresh form.
type deliveryForm struct {
	name    string
	typed   url.Values
	refusal *problem.Error
}

// deliveryRefused returns the named form as it was sent, if err is something that the reader can put right.
func deliveryRefused(r *request, name string, err error) (deliveryForm, bool) {
	refusal := correctable(err)
	if refusal == nil {
		return deliveryForm{}, false
	}
	typed, _ := r.FormParams()
	return deliveryForm{name, typed, refusal}, true
}

// of returns the state of one of a page's forms. Only the one that was sent is not fresh.
func (f deliveryForm) of(name string) deliveryForm {
	if f.name == name {
		return f
	}
	return deliveryForm{name: name}
}

func (f deliveryForm) status() int {
	if f.refusal == nil {
		return http.StatusOK
	}
	return f.refusal.Status
}

// field puts what was typed in place of the field's value.
func (f deliveryForm) field(field ui.Field) ui.Field {
	if f.refusal != nil {
		field.Value = f.typed.Get(field.Name)
	}
	if f.name != "" {
		field.ID = f.name + "-" + field.Name
	}
	return field
}

func (f deliveryForm) checked(name string, saved bool) bool {
	if f.refusal != nil {
		return f.typed.Has(name)
	}
	return saved
}

var deliveryRequired = templ.Attributes{"required": true, "autocomplete": "off"}

// deliveryList reads a field that holds one item on each line.
func deliveryList(text string) []string {
	items := []string{}
	for line := range strings.Lines(text) {
		if item := strings.TrimFunc(line, unicode.IsSpace); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var deliveryOverlaps = []ui.Option{
	{Value: "0", Label: "Stop it now"}, {Value: "3600", Label: "Keep it for 1 hour"},
	{Value: "86400", Label: "Keep it for 24 hours"}, {Value: "604800", Label: "Keep it for 7 days"},
}

func deliveryRotation(r *request) (auth.Rotation, error) {
	seconds, err := strconv.ParseInt(r.FormValue("overlap_seconds"), 10, 64)
	if err != nil {
		return auth.Rotation{}, problem.Invalid("Choose how long the old secret goes on working (overlap_seconds).")
	}
	return auth.Rotation{OverlapSeconds: seconds}, nil
}

// deliveryZone is the project's time zone, which was checked when it was saved.
func deliveryZone(r *request) *time.Location {
	zone, err := time.LoadLocation(r.project.Timezone)
	if err != nil {
		return time.UTC
	}
	return zone
}

// deliveryTime writes a time as the project's clocks show it.
func deliveryTime(r *request, t store.Time) string {
	return t.Time().In(deliveryZone(r)).Format("2 Jan 2006, 15:04 MST")
}

// deliveryStamp writes a time for a CSV file, where none is an empty cell.
func deliveryStamp(t store.Time) string {
	if t == 0 {
		return ""
	}
	return t.Time().Format(time.RFC3339)
}

func deliveryCount[N int | int64](n N) string { return ui.Count.Full(float64(n)) }

// deliveryState is a status in words, with its colour.
type deliveryState struct {
	tone ui.Tone
	text string
}

// deliveryFact is a line of a description. One without a value is left out.
type deliveryFact struct{ label, value string }

// deliveryAmount writes a count with its noun.
func deliveryAmount[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return deliveryCount(n) + " " + many
}
