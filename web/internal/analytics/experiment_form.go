package analytics

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"peerlens/exports/reports"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/say"
	"peerlens/query"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

// exposureEvent is the one that the tracker sends for a variant.
const exposureEvent = "experiment.exposed"

// typedTime is how a browser's field for a local time holds one.
const typedTime = "2006-01-02T15:04:05"

// choiceOf is the value of an option that stands for a part of a question, so that the form keeps all that the API can set.
func choiceOf(part any) string {
	text, _ := json.Marshal(part) // it was decoded from JSON
	return string(text)
}

func readChoice[T any](text string) (part T, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&part) != nil {
		err = problem.Invalid("A choice cannot be read. Reload the page.")
	}
	return part, err
}

// goalOptions offers each event and metric, and the chosen goal whatever it is. A guardrail may be an event to keep down.
func goalOptions(j journeyChoices, chosen *query.Goal, guardrail bool) (options []ui.Option) {
	var goals []query.Goal
	if guardrail {
		options = []ui.Option{{Label: "None"}}
	}
	for _, name := range query.GoalMetrics() {
		goals = append(goals, query.Goal{Metric: name})
	}
	for _, kind := range []query.Goal{{}, {LowerIsBetter: new(true)}, {Metric: "events"}} {
		for _, kind.EventName = range j.events {
			goals = append(goals, kind)
		}
	}
	if chosen != nil && !slices.ContainsFunc(goals, func(g query.Goal) bool { return choiceOf(g) == choiceOf(chosen) }) {
		goals = slices.Insert(goals, 0, *chosen)
	}
	for _, g := range goals {
		options = append(options, ui.Option{Value: choiceOf(g), Label: goalLabel(g)})
	}
	return options
}

// exposureOptions offers each event, without filters, which the form has apart.
func exposureOptions(j journeyChoices, chosen query.Step) (options []ui.Option) {
	chosen.Filters = nil
	options = []ui.Option{{Value: choiceOf(chosen), Label: stepLabel(chosen)}}
	for _, name := range j.events {
		if step := (query.Step{EventName: name}); name != chosen.EventName {
			options = append(options, ui.Option{Value: choiceOf(step), Label: stepLabel(step)})
		}
	}
	return options
}

func typedSplit(split map[string]float64) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(split)) {
		lines = append(lines, fmt.Sprint(name, " ", typedNumber(split[name])))
	}
	return strings.Join(lines, "\n")
}

func typedNumber(n float64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatFloat(n, 'g', 12, 64)
}

// readNumber takes 12.5, 12,5 and 12.5 % alike, and nothing as 0.
func readNumber(label, typed string) (float64, error) {
	n, err := strconv.ParseFloat(cmp.Or(strings.Replace(strings.Trim(typed, " %"), ",", ".", 1), "0"), 64)
	if err != nil || !(n >= 0 && n < 1e9) {
		return 0, problem.Invalid("%s must be a number such as 5 or 2.5.", label)
	}
	return n, nil
}

// readTime turns a local time into RFC 3339. Browsers leave out seconds that are 0.
func readTime(r *page.Request, label, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	at, err := time.ParseInLocation(typedTime[:min(len(typed), len(typedTime))], typed, page.ProjectZone(r))
	if err != nil || len(typed) < len(time.DateOnly) {
		return "", problem.Invalid("%s must be a date and time such as 2026-12-01T09:00.", label)
	}
	return at.Format(time.RFC3339), nil
}

func readExperiment(r *page.Request) (in reports.ExperimentSettings, err error) {
	var problems []error
	value := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	number := func(label, typed string) float64 {
		n, err := readNumber(label, typed)
		problems = append(problems, err)
		return n
	}
	in.Name, in.Variant, in.Currency = value("name"), value("variant"), strings.ToUpper(value("currency"))
	in.Control = say.ValueOf(in.Variant, value("control"))
	in.MinEffect = number("The smallest change", value("effect")) / 100
	in.WindowSeconds = int64(math.Round(number("The days after the exposure", value("window")) * 86400))
	if in.MinEffect > 1 {
		return in, problem.Invalid("The smallest change may be at most 100%%.")
	}
	var errs [4]error
	in.From, errs[0] = readTime(r, "The start", value("from"))
	in.To, errs[1] = readTime(r, "The end", value("to"))
	from, _ := time.Parse(time.RFC3339, in.From)
	if to, err := time.Parse(time.RFC3339, in.To); err == nil && !to.After(from) {
		return in, problem.Invalid("The end must come after the start.")
	}
	in.Exposure, errs[2] = readChoice[query.Step](value("exposure"))
	in.Goal, errs[3] = readChoice[query.Goal](value("goal"))
	for _, text := range r.Request().PostForm["filter"] {
		filter, err := readChoice[query.Filter](text)
		in.Exposure.Filters, problems = append(in.Exposure.Filters, filter), append(problems, err)
	}
	if value("is") != "" && value("field") == "" {
		return in, problem.Invalid("The filter has a value and no field. Choose one, or empty the value.")
	} else if value("field") != "" && value("is") == "" {
		return in, problem.Invalid("The filter needs a value, such as the experiment's name in your code. To do without it, choose “No more filters”.")
	} else if value("is") != "" {
		in.Exposure.Filters = append(in.Exposure.Filters, page.TypedFilter(value("field"), "eq", value("is")))
	}
	for i := range query.MaxGuardrails {
		if text := value(fmt.Sprint("guardrail", i)); text != "" {
			goal, err := readChoice[query.Goal](text)
			in.Guardrails, problems = append(in.Guardrails, goal), append(problems, err)
		}
	}
	for _, line := range page.LinesOf(value("split")) {
		line = strings.TrimRight(line, " %")
		at := strings.LastIndexAny(line, " \t:=")
		if at < 0 {
			return in, problem.Invalid("Each line of the split needs a variant and then its share, such as “old 90”.")
		}
		if in.Split == nil {
			in.Split = map[string]float64{}
		}
		in.Split[strings.TrimRight(line[:at], " \t:=")] = number("A share of the split", line[at+1:])
	}
	return in, cmp.Or(append(errs[:], problems...)...)
}
