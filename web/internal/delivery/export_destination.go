package delivery

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"peerlens/exports"
	"peerlens/exports/bulk"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/problem"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

func exportBucket(d bulk.Destination) string { return "s3://" + path.Join(d.Bucket, d.Prefix) }

func exportSchedule(r *page.Request, d bulk.Destination) string {
	if !d.Daily && d.Table != nil {
		return "Paused, so erasures do not reach the table"
	}
	if !d.Daily {
		return "Only when you ask"
	}
	return "Daily as " + exportFormats[d.Format] + ", next on " + page.LocalTime(r, d.NextRunAt)
}

func exportDailyFormats() []ui.Option {
	return append(exportFormatOptions(true), ui.Option{Value: string(exports.Iceberg), Label: "Apache Iceberg table, with erasures applied"})
}

// exportTableRecipe is a program that reads a destination's table.
func exportTableRecipe(d bulk.Destination) string {
	return fmt.Sprintf(`from pyiceberg.table import StaticTable

table = StaticTable.from_metadata(%q, {
    "s3.endpoint": %q,
    "s3.region": %q,
    "s3.access-key-id": "YOUR_KEY_ID",
    "s3.secret-access-key": "YOUR_SECRET",
})
print(table.scan(limit=10).to_arrow())`, d.Table.Location, d.Endpoint, d.Region)
}

func exportAccessKey(r *page.Request) bulk.AccessKey {
	return bulk.AccessKey{
		AccessKeyID: strings.TrimSpace(r.FormValue("access_key_id")), SecretAccessKey: strings.TrimSpace(r.FormValue("secret_access_key")),
	}
}

func ShowExportDestinationForm(r *page.Request) error {
	if !page.ProjectHas(r, plan.BulkExports) {
		return r.Redirect(http.StatusSeeOther, r.At("/exports"))
	}
	return renderExportDestinationForm(r, page.SentForm{})
}

func renderExportDestinationForm(r *page.Request, form page.SentForm) error {
	return r.Page(form.Status(), "Add a bucket", exportDestinationFormPage(r, form))
}

func CreateExportDestination(r *page.Request) error {
	typed := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	_, err := r.Bulk.CreateDestination(r.Ctx, r.Principal, r.Project.ID, bulk.NewDestination{
		Location:  bulk.Location{Endpoint: typed("endpoint"), Region: typed("region"), Bucket: typed("bucket"), Prefix: typed("prefix")},
		AccessKey: exportAccessKey(r),
		Schedule:  bulk.Schedule{Daily: typed("daily") != "", Format: exports.Format(typed("format")), Raw: typed("raw") != ""},
	})
	if err != nil {
		return r.Refuse("", err, renderExportDestinationForm)
	}
	return r.Done(r.At("/exports"), "The bucket took a test file, and is saved.")
}

func ShowExportDestination(r *page.Request) error {
	return renderExportDestination(r, page.SentForm{})
}

func renderExportDestination(r *page.Request, form page.SentForm) error {
	destinations, err := r.Bulk.Destinations(r.Ctx, r.Principal, r.Project.ID)
	if err != nil {
		return err
	}
	runs, err := r.Bulk.List(r.Ctx, r.Principal, r.Project.ID)
	if err != nil {
		return err
	}
	for _, d := range destinations {
		if d.ID == r.Param("destination") {
			var latest bulk.Export
			if i := slices.IndexFunc(runs, func(e bulk.Export) bool { return e.Daily && e.DestinationID == d.ID }); i >= 0 {
				latest = runs[i]
			}
			return r.Page(form.Status(), "S3 bucket", exportDestinationPage(r, form, d, latest))
		}
	}
	return problem.NotFound("destination")
}

func UpdateExportDestination(r *page.Request) error {
	daily := r.FormValue("daily") != ""
	_, err := r.Bulk.UpdateDestination(r.Ctx, r.Principal, r.Project.ID, r.Param("destination"), bulk.DestinationChange{AccessKey: exportAccessKey(r), Daily: &daily})
	if err != nil {
		return r.Refuse("", err, renderExportDestination)
	}
	return r.Done(r.At("/exports"), "The bucket's settings are saved.")
}

func DeleteExportDestination(r *page.Request) error {
	if err := r.Bulk.DeleteDestination(r.Ctx, r.Principal, r.Project.ID, r.Param("destination")); err != nil {
		return err
	}
	return r.Done(r.At("/exports"), "The bucket is removed. The files in it are untouched.")
}
