package query

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/internal/privacy"
	"peerlens/query/internal/column"
	"peerlens/query/internal/link"
	"peerlens/query/internal/linked"
)

// MaxTrainingFields is how many fields a training set may have besides the standard ones.
const MaxTrainingFields = 20

// TrainingType says how the values of a training set's column are spelled.
type TrainingType int

// The types. A boolean is 0 or 1, and a time is Unix milliseconds.
const (
	TrainingText TrainingType = iota
	TrainingInteger
	TrainingBoolean
	TrainingTime
)

// TrainingColumn is one column of a training set.
type TrainingColumn struct {
	Name string
	Type TrainingType
}

// trainingColumn is a column with its values, of which the rare ones have yet to be taken out.
type trainingColumn struct {
	TrainingColumn
	values linked.Field
	// counting columns are absent for a whole month unless both 0 and 1 are common. Otherwise the gaps among the zeros
	// would point at the few tenants that have anything to count.
	counting bool
	// inUnit says that a value means nothing without that of the column before.
	inUnit bool
}

// trainingHour is the first column of every set. It has no values in the linked layer.
var trainingHour = TrainingColumn{"hour", TrainingTime}

// trainingFeatures are what was known at a search's moment.
var trainingFeatures = func() (columns []trainingColumn) {
	for _, name := range []string{"query", "index_slug", "filters", "sort", "surface_id", "client_locale", "client_currency", "client_geo_class", "client_device_class"} {
		values := trainable(name)
		if name == "filters" {
			values = withoutIDs(name, values)
		}
		columns = append(columns, textColumn(name, values))
	}
	words := linked.Map("words", trainable("query"), func(query string) string { return strconv.Itoa(len(strings.Fields(query))) })
	columns = append(columns, numberColumn("query_words", words, 1), numberColumn("found", trainable("found"), 1), numberColumn("latency_ms", trainable("latency_ms"), 1))
	for _, name := range []string{"source", "medium", "campaign", "landing_path"} {
		columns = append(columns, textColumn("session_"+name, linked.OfSessionSoFar(name, forTraining)))
	}
	return append(columns,
		countColumn("session_minutes", linked.MinutesSoFar),
		countColumn("session_searches", linked.SearchesSoFar),
		countColumn("session_clicks", linked.OutcomesSoFar(link.Click)),
		countColumn("session_conversions", linked.OutcomesSoFar(link.Conversion)),
		booleanColumn("signed_in", forTraining("actor_id", zeroOrOne(linked.SignedIn))),
	)
}()

// trainingLabels are what came of a search. They are absent for one to which no click could belong.
var trainingLabels = func() []trainingColumn {
	rated := func(f linked.Field) linked.Field { return linked.Only(f, linked.All.Searches(link.Rated, 0)) }
	first := func(kind link.Kind, name string) linked.Field {
		return linked.All.OfFirstOutcome(kind, trainable(name))
	}
	value := numberColumn("label_conversion_value_minor", first(link.Conversion, "value_minor"), 2)
	value.inUnit = true
	return []trainingColumn{
		booleanColumn("label_clicked", rated(zeroOrOne(linked.All.Searches(link.Clicked, 0)))),
		countColumn("label_clicks", rated(linked.All.Outcomes(link.Click))),
		numberColumn("label_click_position", first(link.Click, "position"), 2),
		textColumn("label_click_product_id", first(link.Click, "product_id")),
		booleanColumn("label_converted", rated(zeroOrOne(linked.All.Searches(link.Converted, 0)))),
		textColumn("label_conversion_type", first(link.Conversion, "conversion_type")),
		textColumn("label_conversion_currency", first(link.Conversion, "currency")),
		value,
	}
}()

func textColumn(name string, values linked.Field) trainingColumn {
	return trainingColumn{TrainingColumn: TrainingColumn{name, TrainingText}, values: values}
}

// numberColumn rounds down to so many leading digits, since few tenants share an exact number.
func numberColumn(name string, values linked.Field, digits int) trainingColumn {
	return trainingColumn{TrainingColumn: TrainingColumn{name, TrainingInteger}, values: linked.Map(fmt.Sprint("digits ", digits), values, func(text string) string {
		n := numberIn(text)
		if !(0 <= n && n < 1e18) {
			return ""
		}
		whole := strconv.FormatInt(int64(n), 10)
		kept := min(digits, len(whole))
		return whole[:kept] + strings.Repeat("0", len(whole)-kept)
	})}
}

func countColumn(name string, values linked.Field) trainingColumn {
	c := numberColumn(name, values, 1)
	c.counting = true
	return c
}

func booleanColumn(name string, values linked.Field) trainingColumn {
	return trainingColumn{TrainingColumn: TrainingColumn{name, TrainingBoolean}, values: values, counting: true}
}

func zeroOrOne(rows linked.Rows) linked.Field {
	return linked.Derive("0 or 1", func(d *linked.Day) *column.Column {
		var values column.Values
		codes, one := slices.Repeat([]uint32{values.Append("0")}, d.Len()), values.Append("1")
		for row := range rows.On(d).Rows() {
			codes[row] = one
		}
		return column.Of(codes, values)
	}, rows, linked.Times).Private()
}

// mayTrainOn reports whether a project's schemas let a field into a training set, which is made of rows.
func mayTrainOn(p *privacy.Policy, name string) bool {
	c := p.Field(name)
	return c.Class.InRows() && c.Purposes.Has(event.MLTraining)
}

// forTraining returns a field of that policy name. It is absent in a project that keeps it out of training sets.
func forTraining(name string, values linked.Field) linked.Field {
	return linked.Only(values, linked.Derive("trainable "+strconv.Quote(name), func(d *linked.Day) column.Bits {
		return column.Every(d.Len(), mayTrainOn(d.Policy(), name))
	}, linked.Times).Private())
}

func trainable(name string) linked.Field { return forTraining(name, linked.Stored(name)) }

var (
	notInName = regexp.MustCompile(`[^\pL\pN_]`)
	// namesID matches the keys under which senders keep such ids. Ten tenants may well all have a customer 1,
	// and one person may have the same id with ten tenants.
	namesID = regexp.MustCompile(`(?i)((tenant|partner|project|organi[sz]ation|account|user|actor|person|customer|member|visitor|guest|anonymous|` +
		`device|client|session|event|message|query|search|order|booking)s?[-_. ]?(ids?|uuid|guid|hash|no|number)|` +
		`(^|[-_. ])([us]id|distinct[-_. ]?id|user[-_. ]?name|e-?mail[-_. ]?(hash|sha256|md5)))$`)
)

// withoutIDs returns the JSON values under a key, apart from the objects and arrays that have such an id anywhere in them.
func withoutIDs(key string, values linked.Field) linked.Field {
	return linked.Map("without ids "+strconv.Quote(key), values, func(text string) string {
		var value any
		if strings.IndexAny(text, "{[") == 0 && (json.Unmarshal([]byte(text), &value) != nil || holdsID(key, value)) {
			return ""
		}
		return text
	})
}

// holdsID looks at each member's key together with its parent's, so that it finds user.id too.
func holdsID(key string, value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return holdsID(key, item) })
	case map[string]any:
		for inner, item := range v {
			if namesID.MatchString(key[max(0, len(key)-maxFieldName):]+"."+inner) || holdsID(inner, item) {
				return true
			}
		}
	}
	return false
}

// trainingColumns returns a set's columns after the hour, and the names of its own fields as they are audited.
func trainingColumns(names []string) (columns []trainingColumn, audited []string, err error) {
	if len(names) > MaxTrainingFields {
		return nil, nil, problem.Invalid("fields may have at most %d names.", MaxTrainingFields)
	}
	columns, audited = slices.Clone(trainingFeatures), []string{}
	for i, name := range names {
		at := fmt.Sprintf("fields[%d]", i)
		f, err := findField(at, name)
		switch {
		case err != nil && len(name) > maxFieldName:
			return nil, nil, err
		case err != nil || f.kind != kindMember || slices.Contains(references, f.column):
			return nil, nil, problem.Invalid("%s is %q, which a set cannot add. It takes attributes.KEY, context.KEY, context.filters.KEY and "+
				"session.attributes.KEY, apart from the standard fields.", at, name)
		case namesID.MatchString(f.key):
			return nil, nil, problem.Invalid("%s is %q, which is named like the id of a tenant, person, session or event. A set holds none of those.", at, name)
		}
		values := linked.Member(f.column, f.key)
		if f.column == "filters" {
			values = memberOf(linked.Stored("filters"), f.key)
		}
		if values = linked.Map("text", withoutIDs(f.key, forTraining(f.policyNames[0], values)), linked.Text); f.ofSession {
			values = linked.EarliestSoFar(values)
		}
		// Many readers of Parquet take a dot for nesting, and ignore case.
		c := textColumn(notInName.ReplaceAllString(name, "_"), values)
		if slices.ContainsFunc(columns, func(other trainingColumn) bool { return strings.EqualFold(other.Name, c.Name) }) {
			return nil, nil, problem.Invalid("%s would be the column %s, which the set already has.", at, c.Name)
		}
		columns, audited = append(columns, c), append(audited, f.auditName())
	}
	return append(columns, trainingLabels...), audited, nil
}
