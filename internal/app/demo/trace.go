package demo

import (
	"context"
	"net/http"
	"slices"

	"peerlens/auth"
	"peerlens/exports/bulk"
	"peerlens/exports/reports"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

var savedViews = map[string]string{
	"Mobile visitors":     "?filter=client_device_class%3Amobile_phone",
	"Hotels this quarter": "?filter=index_slug%3Ahotels&period=90d",
}

var mondayTiles = []reports.Tile{
	{Title: "Bookings by day", Wide: true, Tile: query.Tile{Query: &query.Question{Metrics: []string{"conversions"}, Interval: "day", Compare: true}}},
	{Title: "From search to booking", Tile: query.Tile{Funnel: &query.Funnel{
		Steps: []query.Step{{EventName: event.NameSearch}, {EventName: event.NameClick}, {EventName: event.NamePurchase}},
	}}},
	{Title: "Visits by device", Tile: query.Tile{Query: &query.Question{Metrics: []string{"sessions", "bounce_rate"}, Dimensions: []string{"client_device_class"}}}},
}

// leaveTraces does what people would have done by now: it saves views, a dashboard and an experiment, starts an export, and has one partner
// name another's project, which is refused and shows in the audit review.
func (d *Demo) leaveTraces(ctx context.Context) error {
	project := d.feeds[0].project
	p := auth.OnBehalfOf(project.TenantID, "demo")
	for name, page := range savedViews {
		if _, err := d.Tenancy.SaveView(ctx, p, project.ID, name, page); err != nil {
			return err
		}
	}
	if _, err := d.Reports.CreateDashboard(ctx, p, project.ID, reports.DashboardSettings{Name: new("Monday morning"), Tiles: new(slices.Clone(mondayTiles))}); err != nil {
		return err
	}
	if err := d.saveExperiment(ctx, p, project.ID); err != nil {
		return err
	}
	if _, err := d.Bulk.Create(ctx, p, project.ID, bulk.NewExport{Range: query.Range{Period: "24h"}}); err != nil {
		return err
	}
	neighbour := auth.OnBehalfOf(d.feeds[1].project.TenantID, "demo")
	_, err := d.Auth.AllowProject(ctx, neighbour, auth.ReadAggregates, "console.open", project.ID)
	if err != nil && problem.From(err).Status == http.StatusNotFound {
		return nil
	}
	return err
}
