package delivery

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"peerlens/exports"
	"peerlens/exports/bulk"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/say"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

var exportStates = map[bulk.Status]page.BadgeState{
	bulk.Queued: {Tone: ui.Neutral, Text: "Queued"}, bulk.Running: {Tone: ui.Info, Text: "Running"}, bulk.Done: {Tone: ui.Good, Text: "Done"},
	bulk.Failed: {Tone: ui.Bad, Text: "Failed"}, bulk.Cancelled: {Tone: ui.Neutral, Text: "Cancelled"},
}

var exportFormats = map[exports.Format]string{exports.CSV: "CSV", exports.Parquet: "Parquet", exports.Iceberg: "Iceberg"}

// exportList is a project's exports, and what its plan lets it make.
type exportList struct {
	exports       []bulk.Export
	destinations  []bulk.Destination
	bulk, parquet bool
}

func exportFormatOptions(parquet bool) []ui.Option {
	options := []ui.Option{{Value: string(exports.CSV), Label: "CSV, for spreadsheets"}}
	if parquet {
		options = append(options, ui.Option{Value: string(exports.Parquet), Label: "Parquet, for data warehouses"})
	}
	return options
}

func (list exportList) places() []ui.Option {
	options := []ui.Option{{Label: "Here, for 7 days"}}
	for _, d := range list.destinations {
		if d.Table == nil {
			options = append(options, ui.Option{Value: d.ID, Label: exportBucket(d)})
		}
	}
	return options
}

func exportPlace(e bulk.Export, destinations []bulk.Destination) string {
	for _, d := range destinations {
		if d.ID == e.DestinationID {
			return exportBucket(d)
		}
	}
	return "Here"
}

func exportTitle(r *page.Request, e bulk.Export) string {
	const day = "2 Jan 2006"
	zone := page.ProjectZone(r)
	if e.Daily {
		return "Daily run of " + e.CreatedAt.Time().In(zone).Format(day)
	}
	return e.RangeFrom.Time().In(zone).Format(day) + " – " + (e.RangeTo - 1).Time().In(zone).Format(day)
}

func exportSize(bytes int64) string {
	size, unit := float64(bytes), ""
	for _, next := range []string{"kB", "MB", "GB", "TB"} {
		if size >= 1000 {
			size, unit = size/1000, next
		}
	}
	if unit == "" {
		return fmt.Sprintf("%d B", bytes)
	}
	return say.Decimal.Full(size) + " " + unit
}

// exportRecipe is a script that fetches each event once, however late it arrives.
func exportRecipe(r *page.Request) string {
	return fmt.Sprintf(`#!/bin/sh -e
since=$(cat since.txt 2>/dev/null || echo start)
next=$(curl -fsS -o new.part -w '%%header{x-next-since}' \
  -H "Authorization: Bearer $ADMIN_KEY" \
  "%s/v1/projects/%s/analytics?format=csv&raw=true&since=$since")
mv new.part "events-$(date +%%s).csv"
echo "$next" > since.txt`, r.Origin(), r.Project.ID)
}

func ListExports(r *page.Request) error { return renderExports(r, page.SentForm{}) }

func renderExports(r *page.Request, form page.SentForm) (err error) {
	list := exportList{bulk: page.ProjectHas(r, plan.BulkExports), parquet: page.ProjectHas(r, plan.Parquet)}
	if list.exports, err = r.Bulk.List(r.Ctx, r.Principal, r.Project.ID); err != nil {
		return err
	}
	if list.destinations, err = r.Bulk.Destinations(r.Ctx, r.Principal, r.Project.ID); err != nil {
		return err
	}
	if r.WantsCSV() == "" {
		return r.Page(form.Status(), "Exports", exportListPage(r, form, list))
	}
	table := [][]any{{"id", "created_at", "from", "to", "format", "place", "status", "rows", "bytes"}}
	for _, e := range list.exports {
		table = append(table, []any{
			e.ID, page.CSVTime(e.CreatedAt), page.CSVTime(e.RangeFrom), page.CSVTime(e.RangeTo), string(e.Format),
			exportPlace(e, list.destinations), string(e.Status), e.RowsDone, e.Bytes,
		})
	}
	return r.SendTable("exports", table)
}

func exportDayField(r *page.Request, name, label string, daysAgo int) ui.Field {
	return ui.Field{
		Name: name, Label: label, Value: r.Now.In(page.ProjectZone(r)).AddDate(0, 0, -daysAgo).Format(time.DateOnly),
		Attrs: map[string]any{"type": "date", "required": true},
	}
}

func CreateExport(r *page.Request) error {
	var e bulk.Export
	days := page.View{Params: url.Values{"from": {r.FormValue("from")}, "to": {r.FormValue("to")}}, Zone: page.ProjectZone(r)}
	err := days.ParseRange()
	if err == nil {
		e, err = r.Bulk.Create(r.Ctx, r.Principal, r.Project.ID, bulk.NewExport{
			Range: days.QueryRange(), Format: exports.Format(r.FormValue("format")), DestinationID: r.FormValue("destination_id"),
		})
	}
	if err != nil {
		return r.Refuse("bulk", err, renderExports)
	}
	return r.Redirect(http.StatusSeeOther, r.At("/exports/"+e.ID))
}

func ShowExport(r *page.Request) error {
	e, err := r.Bulk.Get(r.Ctx, r.Principal, r.Project.ID, r.Param("export"))
	if err != nil {
		return err
	}
	if r.WantsCSV() != "" {
		table := [][]any{{"name", "rows", "bytes", "sha256"}}
		for _, file := range e.Files {
			table = append(table, []any{file.Name, file.Rows, file.Bytes, file.SHA256})
		}
		return r.SendTable("files", table)
	}
	destinations, err := r.Bulk.Destinations(r.Ctx, r.Principal, r.Project.ID)
	if err != nil {
		return err
	}
	return r.Page(http.StatusOK, "Bulk export", exportPage(r, e, exportPlace(e, destinations)))
}

func CancelExport(r *page.Request) error {
	if _, err := r.Bulk.Cancel(r.Ctx, r.Principal, r.Project.ID, r.Param("export")); err != nil {
		return err
	}
	return r.Done(r.At("/exports"), "The export is cancelled.")
}

func DeleteExport(r *page.Request) error {
	if err := r.Bulk.Delete(r.Ctx, r.Principal, r.Project.ID, r.Param("export")); err != nil {
		return err
	}
	return r.Done(r.At("/exports"), "The export is deleted.")
}
