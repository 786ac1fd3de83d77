package api

import (
	"net/http"
	"strings"

	"peerlens/exports/bulk"
	"peerlens/internal/ops/star"
	"peerlens/query"
)

type route struct {
	method, path string
	handle       handler
	// status is that of an answer without an error.
	status int
}

// creates reports whether the route makes or starts something, and so honours an Idempotency-Key.
func (rt route) creates() bool {
	return rt.method == post && (rt.status == created || rt.status == accepted || strings.HasSuffix(rt.path, "/rotate"))
}

const (
	get, head, post, put, patch, del = http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete
	ok, created, accepted, noContent = http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent

	project, tenant = "/v1/projects/:project", "/v1/staff/tenants/:tenant"
)

// tokenPaths are what a scoped token can call, from any page: it is sent in a header, never as a cookie.
var tokenPaths = []string{
	project + "/query", project + "/funnel", project + "/retention", project + "/paths", project + "/explain", project + "/experiment",
	project + "/dashboards/:dashboard", project + "/dashboards/:dashboard/answers",
}

// openRoutes take no key. Each handler checks a proof of its own.
var openRoutes = []route{
	{get, bulk.LinkPath + ":token/:name", downloadExportFile, ok},
	{head, bulk.LinkPath + ":token/:name", downloadExportFile, ok},
	{post, "/v1/stripe/events", takeStripeEvent, noContent},
}

// routes take a key or a token.
func routes() []route {
	const webhooks, webhook = project + "/webhooks", project + "/webhooks/:webhook"
	const dashboard, alert, experiment = project + "/dashboards/:dashboard", project + "/alerts/:alert", project + "/experiments/:experiment"
	const exports, destinations = project + "/exports", project + "/export-destinations"
	return []route{
		{get, "/v1/tenant", getTenant, ok},
		{patch, "/v1/tenant", decoded(updateTenant), ok},
		{get, "/v1/plans", listPlans, ok},
		{get, "/v1/users", listUsers, ok},

		{get, "/v1/projects", listProjects, ok},
		{post, "/v1/projects", decoded(createProject), created},
		{get, project, getProject, ok},
		{patch, project, decoded(updateProject), ok},

		{get, "/v1/keys", listKeys, ok},
		{post, "/v1/keys", decoded(createKey), created},
		{post, "/v1/keys/:key/rotate", rotateKey, created},
		{post, "/v1/keys/:key/revoke", revokeKey, ok},

		{get, "/v1/staff/tenants", listTenants, ok},
		{post, "/v1/staff/tenants", decoded(createTenant), created},
		{get, tenant, findTenant, ok},
		{patch, tenant, named(decoded(setTerms)), ok},
		{get, tenant + "/users", named(listUsers), ok},
		{post, tenant + "/users", named(decoded(createUser)), created},
		{patch, tenant + "/users/:user", named(decoded(setRole)), ok},
		{del, tenant + "/users/:user", named(removeUser), noContent},
		{put, tenant + "/users/:user/password", named(decoded(setPassword)), ok},
		{get, tenant + "/invitations", named(listInvitations), ok},
		{post, tenant + "/invitations", named(decoded(invite)), created},
		{del, tenant + "/invitations/:invitation", named(revokeInvitation), noContent},
		{post, tenant + "/sign-in-links", named(decoded(makeSignInLink)), created},
		{get, tenant + "/projects", actingFor("project.list", listProjects), ok},
		{post, tenant + "/projects", actingFor("project.create", decoded(createProject)), created},
		{get, tenant + "/keys", actingFor("key.list", listKeys), ok},
		{post, tenant + "/keys", actingFor("key.create", decoded(createKey)), created},
		{post, tenant + "/keys/:key/rotate", actingFor("key.rotate", rotateKey), created},
		{post, tenant + "/keys/:key/revoke", actingFor("key.revoke", revokeKey), ok},
		{post, tenant + "/tokens", actingFor("token.create", decoded(mintTenantToken)), created},

		{get, "/v1/audit", listAudit, ok},
		{get, "/v1/audit/export", exportAudit, ok},
		{get, "/v1/audit/public-key", showAuditKey, ok},
		{get, "/v1/staff/audit", reviewAudit, ok},

		{post, project + "/tokens", mintToken, created},
		{post, project + "/query", ask, ok},
		{post, project + "/funnel", asked(query.FunnelRequest, (*query.Service).Funnel), ok},
		{post, project + "/retention", asked(query.RetentionRequest, (*query.Service).Retention), ok},
		{post, project + "/paths", asked(query.PathsRequest, (*query.Service).Paths), ok},
		{post, project + "/explain", asked(query.ExplainRequest, (*query.Service).Explain), ok},

		{get, project + "/dashboards", listDashboards, ok},
		{post, project + "/dashboards", decoded(createDashboard), created},
		{get, dashboard, getDashboard, ok},
		{patch, dashboard, decoded(updateDashboard), ok},
		{del, dashboard, deleteDashboard, noContent},
		{post, dashboard + "/answers", answerDashboard, ok},
		{get, dashboard + "/digests", listDigests, ok},
		{post, dashboard + "/digests", decoded(createDigest), created},
		{del, dashboard + "/digests/:digest", deleteDigest, noContent},
		{get, project + "/alerts", listAlerts, ok},
		{post, project + "/alerts", decoded(createAlert), created},
		{get, alert, getAlert, ok},
		{put, alert, decoded(replaceAlert), ok},
		{del, alert, deleteAlert, noContent},

		{post, project + "/experiment", asked(query.ExperimentRequest, (*query.Service).Experiment), ok},
		{get, project + "/experiments", listExperiments, ok},
		{post, project + "/experiments", decoded(createExperiment), created},
		{get, experiment, getExperiment, ok},
		{put, experiment, decoded(replaceExperiment), ok},
		{del, experiment, deleteExperiment, noContent},
		{get, experiment + "/results", answerExperiment, ok},

		{get, project + "/benchmarks", benchmark, ok},
		{get, project + "/benchmarks/series", benchmarkSeries, ok},
		{get, "/v1/staff/benchmark-rules", benchmarkRules, ok},
		{patch, "/v1/staff/benchmark-rules", decoded(setBenchmarkRules), ok},
		{post, "/v1/staff/query", askAcross, ok},

		{post, "/v1/staff/training-sets", createTrainingSet, created},
		{get, "/v1/staff/training-sets", listTrainingSets, ok},
		{get, "/v1/staff/training-sets/:set", getTrainingSet, ok},
		{del, "/v1/staff/training-sets/:set", deleteTrainingSet, noContent},
		{get, "/v1/staff/training-sets/:set/file", downloadTrainingSet, ok},

		{put, "/v1/staff/properties", decoded(loadProperties), ok},
		{get, "/v1/staff/properties", listEntities(star.Properties), ok},
		{put, "/v1/staff/suppliers", decoded(loadSuppliers), ok},
		{get, "/v1/staff/suppliers", listEntities(star.Suppliers), ok},
		{put, "/v1/staff/currency-rates", decoded(loadRates), ok},
		{get, "/v1/staff/currency-rates", listRates, ok},

		{get, project + "/analytics", pull, ok},
		{get, project + "/analytics/erased", pullErased, ok},

		{get, project + "/schemas", listSchemas, ok},
		{get, project + "/schemas/:event_name/:version", getSchema, ok},
		{put, project + "/schemas/:event_name/:version", decoded(putSchema), ok},
		{get, project + "/declassifications", listDeclassifications, ok},
		{post, project + "/declassifications", decoded(requestDeclassification), created},
		{get, "/v1/declassifications", reviewDeclassifications, ok},
		{post, "/v1/declassifications/:declassification/decision", decoded(decideDeclassification), ok},
		{get, project + "/mask-rules", getRules, ok},
		{put, project + "/mask-rules", decoded(putRules), ok},
		{get, "/v1/staff/mask-rules", getPlatformRules, ok},
		{put, "/v1/staff/mask-rules", decoded(putPlatformRules), ok},
		{get, "/v1/staff/schemas", listPlatformSchemas, ok},
		{put, "/v1/staff/schemas/:event_name/:version", decoded(putPlatformSchema), ok},
		{del, "/v1/staff/schemas/:event_name/:version", deletePlatformSchema, noContent},
		{get, project + "/event-types", getEventTypes, ok},
		{put, project + "/event-types", decoded(putEventTypes), ok},
		{post, project + "/dry-run", decoded(dryRun), ok},

		{get, project + "/ledger", showLedger, ok},
		{get, project + "/rejects", listRejects, ok},
		{get, project + "/events/latest", listLatestEvents, ok},
		{get, project + "/review", listReviewItems, ok},
		{post, project + "/review/mark", decoded(markReviewItems), ok},
		{post, project + "/review/remove", decoded(removeReviewItems), ok},
		{get, project + "/review/webhook", showReviewWebhook, ok},
		{put, project + "/review/webhook", decoded(setReviewWebhook), ok},
		{del, project + "/review/webhook", deleteReviewWebhook, noContent},
		{get, "/v1/staff/pipeline", showPipeline, ok},
		{get, "/v1/staff/service-levels", listServiceLevels, ok},
		{post, "/v1/staff/service-levels", decoded(setUpServiceLevels), created},
		{get, "/v1/staff/service-levels/:level", showServiceLevel, ok},
		{patch, "/v1/staff/service-levels/:level/target", decoded(setServiceLevelTarget), ok},
		{del, "/v1/staff/service-levels/:level/target", resetServiceLevelTarget, ok},

		{post, project + "/remasks", decoded(createRemask), accepted},
		{get, project + "/remasks", listRemasks, ok},
		{get, project + "/remasks/:remask", getRemask, ok},

		{get, webhooks, listWebhooks, ok},
		{post, webhooks, decoded(createWebhook), created},
		{get, webhook, showWebhook, ok},
		{patch, webhook, decoded(updateWebhook), ok},
		{del, webhook, deleteWebhook, noContent},
		{post, webhook + "/rotate", rotateWebhookSecret, ok},
		{post, webhook + "/test", testWebhook, ok},
		{get, webhook + "/attempts", listWebhookAttempts, ok},
		{get, webhook + "/batches", listWebhookBatches, ok},
		{post, webhook + "/batches/:batch/resend", resendWebhookBatch, accepted},
		{post, webhook + "/resend", decoded(resendDroppedBatches), accepted},
		{post, webhook + "/replay", decoded(replayWebhook), accepted},
		{del, webhook + "/replay", stopWebhookReplay, noContent},

		{post, exports, decoded(createExport), accepted},
		{get, exports, listExports, ok},
		{get, exports + "/:export", getExport, ok},
		{del, exports + "/:export", deleteExport, noContent},
		{post, exports + "/:export/cancel", cancelExport, ok},
		{post, destinations, decoded(createDestination), created},
		{get, destinations, listDestinations, ok},
		{patch, destinations + "/:destination", decoded(updateDestination), ok},
		{del, destinations + "/:destination", deleteDestination, noContent},

		{post, "/v1/erasures", decoded(createErasures), accepted},
		{post, project + "/erasures", decoded(createErasure), accepted},
		{get, project + "/erasures", listErasures, ok},
		{get, project + "/erasures/:erasure", getErasure, ok},
		{post, project + "/access-requests", pullSubject, ok},
		{post, project + "/consents", decoded(recordConsent), created},
		{get, project + "/consents", listConsents, ok},
		{post, project + "/consents/search", decoded(findConsents), ok},

		{get, "/v1/tenant/retention", getDataRetention, ok},
		{put, "/v1/tenant/retention", decoded(shortenRetention), ok},
		{get, project + "/totals", listTotals, ok},
		{del, project, deleteProject, accepted},
		{del, tenant, deleteTenant, accepted},
		{get, "/v1/deletions/:deletion", getDeletion, ok},

		{get, "/v1/usage", showUsage, ok},
		{get, "/v1/usage/statements", listOwnStatements, ok},
		{get, "/v1/staff/statements", listAllStatements, ok},
		{get, "/v1/subscription", readSubscription, ok},
	}
}
