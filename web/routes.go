package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/ops/levels"
	"peerlens/web/internal/account"
	"peerlens/web/internal/alerts"
	"peerlens/web/internal/analytics"
	"peerlens/web/internal/data"
	"peerlens/web/internal/delivery"
	"peerlens/web/internal/manual"
	"peerlens/web/internal/page"
	"peerlens/web/internal/staff"
)

// route is a page or an action for someone who is signed in and has its scope.
type route struct {
	method, path string
	scope        auth.Scope
	handle       page.Handler
	// nav puts the page in the side navigation of those who have the scope.
	nav navEntry
}

// openRoute needs no scope. Its handler decides whom it serves.
type openRoute struct {
	method, path string
	handle       page.Handler
	as           echo.MiddlewareFunc
}

const get, post = http.MethodGet, http.MethodPost

// embeddedRoutes are for a scoped token, inside another site's page.
var embeddedRoutes = []route{
	{get, page.EmbedPath, auth.ReadAggregates, analytics.ShowEmbedded, navEntry{}},
	{get, page.EmbedPath + "/overview", auth.ReadAggregates, analytics.ShowOverview, navEntry{label: "Overview"}},
	{get, page.EmbedPath + "/visitors", auth.ReadAggregates, analytics.ShowVisitors, navEntry{label: "Visitors"}},
	{get, page.EmbedPath + "/search", auth.ReadAggregates, analytics.ShowSearchQuality, navEntry{label: "Search quality"}},
	{get, page.EmbedPath + "/explore", auth.ReadAggregates, analytics.ShowExplorer, navEntry{label: "Explorer"}},
	{get, page.EmbedPath + "/funnel", auth.ReadAggregates, analytics.ShowFunnel, navEntry{label: "Funnel"}},
	{get, page.EmbedPath + "/paths", auth.ReadAggregates, analytics.ShowPaths, navEntry{label: "Paths"}},
	{get, page.EmbedPath + "/explain", auth.ReadAggregates, analytics.ShowExplanation, navEntry{}},
	{get, page.EmbedPath + "/choices", auth.ReadAggregates, analytics.SendChoices, navEntry{}},
	{get, page.EmbedPath + "/dashboards/:dashboard", auth.ReadAggregates, analytics.ShowDashboard, navEntry{}},
	{get, page.EmbedPath + "/retention", auth.ReadAggregates, analytics.ShowRetention, navEntry{label: "Retention"}},
	{get, page.EmbedPath + "/tours", auth.ReadAggregates, analytics.ShowTours, navEntry{label: "Tour builder"}},
	{get, page.EmbedPath + "/benchmarks", auth.ReadBenchmarks, analytics.ShowBenchmarks, navEntry{label: "Benchmarks"}},
}

// routes is every other address of the console, apart from the assets of package ui.
func (c *Console) routes() (pages []route, open []openRoute) {
	const (
		// Operators and compliance staff have this scope, and nobody else.
		anyStaff = auth.AskAcross

		project                  = page.InProject
		webhooks, webhook        = project + "/webhooks", project + "/webhooks/:webhook"
		exports, export, buckets = project + "/exports", project + "/exports/:export", project + "/exports/destinations"
		settings, keys           = project + "/settings", project + "/keys"
		requests, retention      = project + "/privacy", project + "/keeping"
		dashboard, alert         = project + "/dashboards/:dashboard", project + "/alerts/:alert"
		experiment               = project + "/experiments/:experiment"
		member                   = page.MembersPath + "/:user"
	)
	reference, referenceAlone := manual.Pages(c.Specification)
	pages = []route{
		{get, project, auth.ReadAggregates, analytics.ShowOverview, navEntry{analyticsGroup, "Overview", "grid"}},
		{get, project + "/visitors", auth.ReadAggregates, analytics.ShowVisitors, navEntry{analyticsGroup, "Visitors", "users"}},
		{get, project + "/explain", auth.ReadAggregates, analytics.ShowExplanation, navEntry{}},
		{get, project + "/choices", auth.ReadAggregates, analytics.SendChoices, navEntry{}},
		{get, project + "/search", auth.ReadAggregates, analytics.ShowSearchQuality, navEntry{analyticsGroup, "Search quality", "search"}},
		{get, project + "/explore", auth.ReadAggregates, analytics.ShowExplorer, navEntry{analyticsGroup, "Explorer", "compass"}},
		{get, project + "/events.csv", auth.ReadRows, delivery.DownloadEvents, navEntry{}},
		{get, project + "/views", auth.ReadAggregates, analytics.ShowSavedViews, navEntry{}},
		{post, project + "/views", auth.ReadAggregates, analytics.SaveView, navEntry{}},
		{post, project + "/views/:view/delete", auth.ReadAggregates, analytics.DeleteSavedView, navEntry{}},
		{get, project + "/funnel", auth.ReadAggregates, analytics.ShowFunnel, navEntry{analyticsGroup, "Funnel", "funnel"}},
		{get, project + "/paths", auth.ReadAggregates, analytics.ShowPaths, navEntry{analyticsGroup, "Paths", "branch"}},
		{get, project + "/retention", auth.ReadAggregates, analytics.ShowRetention, navEntry{analyticsGroup, "Retention", "repeat"}},
		{get, project + "/tours", auth.ReadAggregates, analytics.ShowTours, navEntry{analyticsGroup, "Tour builder", "pin"}},
		{get, project + "/benchmarks", auth.ReadBenchmarks, analytics.ShowBenchmarks, navEntry{analyticsGroup, "Benchmarks", "scale"}},
		{post, project + "/benchmarks/opt-out", auth.Configure, analytics.SetBenchmarkOptOut, navEntry{}},

		{get, project + "/dashboards", auth.Curate, analytics.ListDashboards, navEntry{analyticsGroup, "Dashboards", "board"}},
		{post, project + "/dashboards", auth.Curate, analytics.CreateDashboard, navEntry{}},
		{post, project + "/dashboards/pin", auth.Curate, analytics.PinTile, navEntry{}},
		{get, dashboard, auth.ReadAggregates, analytics.ShowDashboard, navEntry{}},
		{post, dashboard + "/tiles/:tile", auth.Curate, analytics.ChangeTile, navEntry{}},
		{get, dashboard + "/settings", auth.Curate, analytics.ShowDashboardSettings, navEntry{}},
		{post, dashboard + "/settings", auth.Curate, analytics.SaveDashboard, navEntry{}},
		{post, dashboard + "/delete", auth.Curate, analytics.DeleteDashboard, navEntry{}},
		{post, dashboard + "/digests", auth.Curate, analytics.CreateDigest, navEntry{}},
		{post, dashboard + "/digests/:digest/delete", auth.Curate, analytics.DeleteDigest, navEntry{}},

		{get, project + "/experiments", auth.Curate, analytics.ListExperiments, navEntry{analyticsGroup, "Experiments", "flask"}},
		{get, project + "/experiments/new", auth.Curate, analytics.ShowExperimentForm, navEntry{}},
		{post, project + "/experiments/new", auth.Curate, analytics.CreateExperiment, navEntry{}},
		{get, experiment, auth.Curate, analytics.ShowExperiment, navEntry{}},
		{get, experiment + "/settings", auth.Curate, analytics.ShowExperimentForm, navEntry{}},
		{post, experiment + "/settings", auth.Curate, analytics.SaveExperiment, navEntry{}},
		{post, experiment + "/end", auth.Curate, analytics.EndExperiment, navEntry{}},
		{post, experiment + "/delete", auth.Curate, analytics.DeleteExperiment, navEntry{}},

		{get, project + "/alerts", auth.Curate, alerts.List, navEntry{analyticsGroup, "Alerts", "bell"}},
		{get, project + "/alerts/new", auth.Curate, alerts.ShowNew, navEntry{}},
		{post, project + "/alerts/new", auth.Curate, alerts.Create, navEntry{}},
		{get, alert, auth.Curate, alerts.Show, navEntry{}},
		{post, alert, auth.Curate, alerts.Save, navEntry{}},
		{post, alert + "/pause", auth.Curate, alerts.Pause, navEntry{}},
		{post, alert + "/delete", auth.Curate, alerts.Delete, navEntry{}},

		{get, project + "/start", auth.ReadSettings, data.ShowStart, navEntry{"Data", "Send events", "plus"}},
		{post, project + "/start", auth.Configure, data.MakeStartKey, navEntry{}},
		{get, project + "/start/arrival", auth.ReadRows, data.PollStart, navEntry{}},

		{get, project + "/live", auth.ReadRows, data.ShowLive, navEntry{"Data", "Live events", "activity"}},
		{get, project + "/live/events", auth.ReadRows, data.PollLive, navEntry{}},

		{get, project + "/health", auth.ReadUsage, data.ShowHealth, navEntry{"Data", "Data health", "check"}},
		{get, project + "/health/review", auth.Configure, data.ShowHealthReview, navEntry{}},
		{post, project + "/health/review", auth.Configure, data.ChangeHealthReview, navEntry{}},
		{post, project + "/health/review/alert", auth.Configure, data.SetHealthAlert, navEntry{}},
		{post, project + "/health/review/alert/stop", auth.Configure, data.StopHealthAlert, navEntry{}},

		{get, project + "/event-types", auth.ReadSettings, data.ShowEventTypes, navEntry{"Data", "Event types", "tag"}},
		{post, project + "/event-types", auth.Configure, data.SaveEventTypes, navEntry{}},

		{get, project + "/schemas", auth.ReadSettings, data.ListSchemas, navEntry{"Data", "Schemas", "list"}},
		{get, project + "/schemas/version", auth.ReadSettings, data.ShowSchema, navEntry{}},
		{get, project + "/schemas/new", auth.Configure, data.DraftSchema, navEntry{}},
		{post, project + "/schemas/new", auth.Configure, data.SubmitSchema, navEntry{}},
		{post, project + "/schemas/strict", auth.Configure, data.SetSchemaStrictness, navEntry{}},

		{get, project + "/rules", auth.Configure, data.ShowRules, navEntry{"Data", "Mask rules", "shield"}},
		{post, project + "/rules", auth.Configure, data.AddRule, navEntry{}},
		{post, project + "/rules/remove", auth.Configure, data.RemoveRule, navEntry{}},
		{get, project + "/rules/try", auth.Configure, data.ShowRuleTrial, navEntry{}},
		{post, project + "/rules/try", auth.Configure, data.RunRuleTrial, navEntry{}},
		{get, project + "/rules/remask", auth.Configure, data.ShowRuleRemasks, navEntry{}},
		{post, project + "/rules/remask", auth.Configure, data.StartRuleRemask, navEntry{}},

		{get, webhooks, auth.Configure, delivery.ListWebhooks, navEntry{"Data", "Webhooks", "send"}},
		{get, webhooks + "/new", auth.Configure, delivery.ShowWebhookForm, navEntry{}},
		{post, webhooks + "/new", auth.Configure, delivery.CreateWebhook, navEntry{}},
		{get, webhook, auth.Configure, delivery.ShowWebhook, navEntry{}},
		{get, webhook + "/settings", auth.Configure, delivery.ShowWebhookSettings, navEntry{}},
		{post, webhook + "/settings", auth.Configure, delivery.UpdateWebhook, navEntry{}},
		{post, webhook + "/pause", auth.Configure, delivery.PauseWebhook, navEntry{}},
		{post, webhook + "/rotate", auth.Configure, delivery.RotateWebhook, navEntry{}},
		{post, webhook + "/delete", auth.Configure, delivery.DeleteWebhook, navEntry{}},
		{post, webhook + "/test", auth.Configure, delivery.TestWebhook, navEntry{}},
		{post, webhook + "/batches/:batch/resend", auth.Configure, delivery.ResendWebhookBatch, navEntry{}},
		{get, webhook + "/recover", auth.Configure, delivery.ShowWebhookRecovery, navEntry{}},
		{post, webhook + "/resend", auth.Configure, delivery.ResendWebhookDropped, navEntry{}},
		{post, webhook + "/replay", auth.Configure, delivery.ReplayWebhook, navEntry{}},
		{post, webhook + "/replay/stop", auth.Configure, delivery.StopWebhookReplay, navEntry{}},

		{get, exports, auth.ReadRows, delivery.ListExports, navEntry{"Data", "Exports", "download"}},
		{post, exports, auth.ReadRows, delivery.CreateExport, navEntry{}},
		{get, exports + "/download", auth.ReadRows, delivery.DownloadExportRange, navEntry{}},
		{get, export, auth.ReadRows, delivery.ShowExport, navEntry{}},
		{get, export + "/all.zip", auth.ReadRows, delivery.DownloadExport, navEntry{}},
		{post, export + "/cancel", auth.ReadRows, delivery.CancelExport, navEntry{}},
		{post, export + "/delete", auth.ReadRows, delivery.DeleteExport, navEntry{}},
		{get, buckets + "/new", auth.Configure, delivery.ShowExportDestinationForm, navEntry{}},
		{post, buckets + "/new", auth.Configure, delivery.CreateExportDestination, navEntry{}},
		{get, buckets + "/:destination", auth.Configure, delivery.ShowExportDestination, navEntry{}},
		{post, buckets + "/:destination", auth.Configure, delivery.UpdateExportDestination, navEntry{}},
		{post, buckets + "/:destination/delete", auth.Configure, delivery.DeleteExportDestination, navEntry{}},

		{get, page.StaffTenantsPath, auth.ManageTenants, staff.ShowTenants, navEntry{"Platform", "Tenants", "building"}},
		{post, page.StaffTenantsPath, auth.ManageTenants, staff.CreateTenant, navEntry{}},
		{get, page.StaffTenantsPath + "/:tenant", auth.ManageTenants, staff.ShowTenant, navEntry{}},
		{post, page.StaffTenantsPath + "/:tenant", auth.ManageTenants, staff.SaveTenant, navEntry{}},
		{post, page.StaffTenantsPath + "/:tenant/invitations", auth.ManageTenants, staff.InviteTenantUser, navEntry{}},
		{post, page.StaffTenantsPath + "/:tenant/users/:user/reset", auth.ManageTenants, staff.ResetTenantUser, navEntry{}},
		{post, page.StaffTenantsPath + "/:tenant/invitations/:invitation/revoke", auth.ManageTenants, staff.WithdrawInvitation, navEntry{}},
		{post, page.StaffTenantsPath + "/:tenant/suspend", auth.ManageTenants, staff.SuspendTenant, navEntry{}},
		{post, page.StaffTenantsPath + "/:tenant/delete", auth.ManageTenants, staff.DeleteTenant, navEntry{}},
		{get, page.StaffPlansPath, auth.ManageTenants, staff.ShowPlans, navEntry{"Platform", "Plans and peers", "scale"}},
		{post, page.StaffPlansPath, auth.ManageTenants, staff.SaveBenchmarkRules, navEntry{}},
		{get, page.StaffAuditPath, auth.ReviewAudit, account.ShowAuditReview, navEntry{"Platform", "Audit review", "list"}},
		{get, page.StaffAuditPath + "/export", auth.ReviewAudit, account.ExportAudit, navEntry{}},
		{post, page.StaffAuditPath + "/verify", auth.ReviewAudit, account.VerifyAudit, navEntry{}},
		{get, page.StaffAcrossPath, auth.AskAcross, analytics.ShowAcross, navEntry{"Platform", "Aggregates", "chart"}},
		{get, "/staff/pipeline", auth.ManageTenants, staff.ShowPipeline, navEntry{"Platform", "Pipeline", "activity"}},
		{get, levels.Path, auth.ManageTenants, staff.ShowServiceLevels, navEntry{"Platform", "Service levels", "bell"}},
		{post, levels.Path, auth.ManageTenants, staff.SetUpServiceLevels, navEntry{}},
		{get, levels.Path + "/:level", auth.ManageTenants, staff.ShowServiceLevel, navEntry{}},
		{post, levels.Path + "/:level/target", auth.ManageTenants, staff.SaveServiceLevelTarget, navEntry{}},
		{post, levels.Path + "/:level/target/reset", auth.ManageTenants, staff.ResetServiceLevelTarget, navEntry{}},
		{get, page.StaffRequestsPath, anyStaff, staff.ShowRequests, navEntry{"Platform", "Declassification", "shield"}},
		{post, page.StaffRequestsPath + "/:request", anyStaff, staff.DecideRequest, navEntry{}},
		{get, page.StaffBrandPath, auth.ManageTenants, staff.ShowBrand, navEntry{"Platform", "Branding", "settings"}},
		{post, page.StaffBrandPath, auth.ManageTenants, staff.SaveBrand, navEntry{}},
		{get, staff.TrainingPath, auth.MakeTrainingSets, staff.ShowTrainingSets, navEntry{"Platform", "Training sets", "download"}},
		{post, staff.TrainingPath, auth.MakeTrainingSets, staff.CreateTrainingSet, navEntry{}},
		{get, staff.TrainingPath + "/:set/file", auth.MakeTrainingSets, staff.DownloadTrainingSet, navEntry{}},
		{post, staff.TrainingPath + "/:set/delete", auth.MakeTrainingSets, staff.DeleteTrainingSet, navEntry{}},

		{get, settings, auth.Configure, account.ShowProject, navEntry{"Settings", "Project", "settings"}},
		{post, settings, auth.Configure, account.UpdateProject, navEntry{}},
		{post, settings + "/projects", auth.Configure, account.CreateProject, navEntry{}},
		{post, settings + "/training", auth.Configure, account.SetProjectTraining, navEntry{}},

		{get, keys, auth.Configure, account.ListKeys, navEntry{"Settings", "Keys", "key"}},
		{get, keys + "/new", auth.Configure, account.ShowKeyForm, navEntry{}},
		{post, keys + "/new", auth.Configure, account.CreateKey, navEntry{}},
		{get, keys + "/:key", auth.Configure, account.ShowKey, navEntry{}},
		{post, keys + "/:key/rotate", auth.Configure, account.RotateKey, navEntry{}},
		{post, keys + "/:key/revoke", auth.Configure, account.RevokeKey, navEntry{}},

		{get, requests, auth.Configure, data.ShowPrivacyRequests, navEntry{"Data", "Privacy requests", "users"}},
		{post, requests + "/erasures", auth.Configure, data.EraseSubject, navEntry{}},
		{post, requests + "/access", auth.ReadRows, data.DownloadSubject, navEntry{}},
		{get, project + "/consent", auth.Configure, data.ShowConsents, navEntry{"Data", "Consent", "check"}},
		{post, project + "/consent", auth.Configure, data.RecordConsent, navEntry{}},
		{post, project + "/consent/find", auth.Configure, data.FindConsents, navEntry{}},
		{get, retention, auth.ReadSettings, data.ShowRetention, navEntry{"Settings", "Data retention", "calendar"}},
		{post, retention, auth.Configure, data.ShortenRetention, navEntry{}},
		{post, retention + "/delete", auth.Configure, data.DeleteProject, navEntry{}},

		{get, page.UsagePath, auth.ReadUsage, account.ShowUsage, navEntry{"Settings", "Usage", "chart"}},
		{post, page.UsagePath + "/cap", auth.ManageBilling, account.SetUsageCap, navEntry{}},
		{get, page.UsageStaffPath, auth.ManageTenants, account.ShowUsageBook, navEntry{"Platform", "Statements", "card"}},
		{get, page.PaymentPath, auth.ReadUsage, account.ShowPayment, navEntry{"Settings", "Plan and billing", "card"}},
		{post, page.PaymentPath + "/checkout", auth.ManageBilling, account.StartPaymentCheckout, navEntry{}},
		{post, page.PaymentPath + "/portal", auth.ManageBilling, account.OpenPaymentPortal, navEntry{}},
		{post, page.PaymentPath + "/plan", auth.ManageBilling, account.ChangePaymentPlan, navEntry{}},
		{get, page.PaymentPath + "/back", auth.ManageBilling, account.ReturnFromPayment, navEntry{}},

		{get, page.MembersPath, auth.ManageMembers, account.MemberList, navEntry{"Settings", "Members", "users"}},
		{post, page.MembersPath, auth.ManageMembers, account.MemberInvite, navEntry{}},
		{post, page.MembersPath + "/invitations/:invitation/revoke", auth.ManageMembers, account.MemberUninvite, navEntry{}},
		{get, member, auth.ManageMembers, account.MemberShow, navEntry{}},
		{post, member + "/role", auth.ManageMembers, account.MemberSetRole, navEntry{}},
		{post, member + "/reset-link", auth.ManageMembers, account.MemberResetLink, navEntry{}},
		{post, member + "/reset-two-step", auth.ManageMembers, account.MemberResetTOTP, navEntry{}},
		{post, member + "/remove", auth.ManageMembers, account.MemberRemove, navEntry{}},

		{post, switchPath, auth.SwitchTenant, account.Switch, navEntry{}},
		{get, page.AccountPath, auth.ManageAccount, account.Show, navEntry{"Settings", "Your account", "shield"}},
		{post, page.AccountPath + "/password", auth.ManageAccount, account.ChangePassword, navEntry{}},
		{post, page.AccountPath + "/sign-out", auth.ManageAccount, account.SignOut, navEntry{}},
		{get, page.TOTPPath, auth.SetUpTOTP, account.TOTPShow, navEntry{}},
		{get, page.TOTPPath + "/qr", auth.SetUpTOTP, account.TOTPPicture, navEntry{}},
		{post, page.TOTPPath, auth.SetUpTOTP, account.TOTPEnable, navEntry{}},
		{post, page.TOTPPath + "/codes", auth.ManageAccount, account.TOTPRenewCodes, navEntry{}},
		{post, page.TOTPPath + "/off", auth.ManageAccount, account.TOTPDisable, navEntry{}},

		{get, page.AuditPath, auth.ReadAudit, account.ShowAuditLog, navEntry{"Settings", "Audit log", "list"}},
		{get, page.AuditPath + "/export", auth.ReadAudit, account.ExportAudit, navEntry{}},
		{get, "/reference", auth.ReadAggregates, reference, navEntry{"Help", manual.Title, "book"}},
	}
	if c.Payments.On() {
		pages = append(pages,
			route{get, page.PaymentHeldPath, auth.ManageTenants, account.ShowPaymentHeld, navEntry{"Platform", "Held overage", "card"}},
			route{post, page.PaymentHeldPath, auth.ManageTenants, account.SettlePaymentHeld, navEntry{}},
		)
	}
	return pages, []openRoute{
		{get, "/", signedIn(pages, goHome), c.asPage},
		{get, "/login", account.ShowLogin, c.asPage},
		{post, "/login", page.Once(account.Login), c.asPage},
		{get, account.LoginCodePath, account.ShowLoginCode, c.asPage},
		{post, account.LoginCodePath, page.Once(account.LoginCode), c.asPage},
		{get, auth.SignInPath, account.OpenSignInLink, c.asPage},
		{get, account.ProviderPath + ":provider", account.BeginProvider, c.asPage},
		{get, account.ProviderPath + ":provider/back", account.FinishProvider, c.asPage},
		{get, account.ForgotPath, account.ShowForgot, c.asPage},
		{post, account.ForgotPath, page.Once(account.Forgot), c.asPage},
		{post, "/logout", account.Logout, c.asPage},
		{get, auth.LinkPath, account.InviteShow, c.asPage},
		{post, auth.LinkPath, page.Once(account.InviteSetPassword), c.asPage},
		{get, "/docs", referenceAlone, c.asPage},
		{get, brandLogoPath + ":logo", sendBrandLogo, asFile},
		{get, brandStylesPath + ":color", sendBrandStyles, asFile},
	}
}
