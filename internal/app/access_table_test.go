package app_test

// The callers, by name. A name with @ is a console session, and the rest go in the Authorization header.
// "@link" and "@provider" are analysts who have no password, and "benchmarks" is a token that may read those.
// "tied" is an admin key of the same tenant that is tied to another project. Another tenant's admin key and
// owner are not listed: they are let in like "admin" and "@owner" unless the path names an object.
const (
	staffSessions    = "@operator @compliance"
	adminSessions    = "@owner @admin"
	passwordSessions = adminSessions + " @analyst @ml " + staffSessions
	memberSessions   = adminSessions + " @analyst @link @provider"
	sessions         = memberSessions + " @ml " + staffSessions
	everyone         = "none bad write browser read export admin tied token benchmarks operator compliance ml ingest " + sessions
)

// access says who is let in where. It is written by hand, so that a new route needs a decision.
// P stands for /v1/projects/:project, and C for the console's /projects/:project.
var access = []struct{ callers, routes string }{
	{everyone, `GET /healthz /readyz /openapi.yaml /tracker.js /docs /login /login/code /brand/styles/:color /brand/logo/:logo
			/v1/projects/:write_key/settings /login/with/:provider
		POST /logout
		OPTIONS /v1/events /v1/batch /v1/b /v1/import /v1/track /v1/t /v1/identify /v1/i /v1/page /v1/p /v1/screen /v1/s
			/v1/group /v1/g /v1/alias /v1/a P/query P/funnel P/retention P/paths P/explain P/experiment
			P/dashboards/:dashboard P/dashboards/:dashboard/answers`},
	// These go by a secret in the request itself, for which no credential stands in.
	{"", `GET,HEAD /v1/export-files/:token/:name  GET,POST /set-password /login/forgot
		POST /login /login/code /v1/stripe/events  GET /login/link /login/with/:provider/back`},

	{"write browser ingest", `POST /v1/events`},
	{"write browser", `POST /v1/batch /v1/b /v1/import /v1/track /v1/t /v1/identify /v1/i /v1/page /v1/p
		/v1/screen /v1/s /v1/group /v1/g /v1/alias /v1/a`},
	{"token benchmarks", `GET /embed /embed/overview /embed/search /embed/explore /embed/funnel /embed/retention
		/embed/visitors /embed/tours /embed/paths /embed/explain /embed/choices /embed/dashboards/:dashboard`},
	{"benchmarks", `GET /embed/benchmarks`},
	{"read admin benchmarks", `GET P/benchmarks P/benchmarks/series`},
	{"export admin", `GET P/analytics P/analytics/erased  GET,POST P/exports  GET,DELETE P/exports/:export  POST P/exports/:export/cancel`},
	{"read admin token benchmarks", `POST P/query P/funnel P/retention P/paths P/explain P/experiment P/dashboards/:dashboard/answers
		GET P/totals P/dashboards/:dashboard`},
	{"read admin", `GET P/dashboards P/experiments P/experiments/:experiment P/experiments/:experiment/results`},
	{"admin", `POST P/experiments  PUT,DELETE P/experiments/:experiment`},
	{"admin", `POST P/dashboards  PATCH,DELETE P/dashboards/:dashboard  GET,POST P/dashboards/:dashboard/digests P/alerts
		DELETE P/dashboards/:dashboard/digests/:digest  GET,PUT,DELETE P/alerts/:alert`},
	{"read admin", `GET P P/ledger P/rejects P/schemas P/schemas/:event_name/:version
		P/event-types /v1/usage/statements /v1/subscription`},
	// A tied key gets only its own project's part of a list.
	{"read admin tied", `GET /v1/tenant /v1/tenant/retention /v1/projects /v1/usage`},
	{"read admin tied operator", `GET /v1/plans`},
	{"admin tied", `GET,POST /v1/keys`},
	{"admin", `PATCH /v1/tenant  PUT /v1/tenant/retention  POST /v1/projects  PATCH,DELETE P
		POST /v1/keys/:key/rotate /v1/keys/:key/revoke P/tokens P/dry-run P/access-requests
		GET /v1/users P/events/latest  POST /v1/erasures P/consents/search
		GET P/review  POST P/review/mark P/review/remove  GET,PUT,DELETE P/review/webhook
		PUT P/schemas/:event_name/:version P/event-types  GET,PUT P/mask-rules  GET,POST P/declassifications
		GET,POST P/remasks P/erasures P/consents P/export-destinations P/webhooks
		GET P/remasks/:remask P/erasures/:erasure
		PATCH,DELETE P/export-destinations/:destination
		GET,PATCH,DELETE P/webhooks/:webhook  GET P/webhooks/:webhook/attempts P/webhooks/:webhook/batches
		POST P/webhooks/:webhook/rotate P/webhooks/:webhook/test P/webhooks/:webhook/resend
			P/webhooks/:webhook/batches/:batch/resend  POST,DELETE P/webhooks/:webhook/replay`},
	{"admin tied compliance", `GET /v1/audit /v1/audit/public-key`},
	{"admin compliance", `GET /v1/audit/export`},
	{"admin operator", `GET /v1/deletions/:deletion`},
	{"operator", `GET,POST /v1/staff/tenants /v1/staff/tenants/:tenant/users  GET,PATCH,DELETE /v1/staff/tenants/:tenant
		PATCH,DELETE /v1/staff/tenants/:tenant/users/:user  PUT /v1/staff/tenants/:tenant/users/:user/password
		GET,POST /v1/staff/tenants/:tenant/invitations /v1/staff/tenants/:tenant/projects /v1/staff/tenants/:tenant/keys
		POST /v1/staff/tenants/:tenant/sign-in-links /v1/staff/tenants/:tenant/tokens  DELETE /v1/staff/tenants/:tenant/invitations/:invitation
		POST /v1/staff/tenants/:tenant/keys/:key/rotate /v1/staff/tenants/:tenant/keys/:key/revoke
		GET,PATCH /v1/staff/benchmark-rules  GET /v1/staff/statements /v1/staff/pipeline
		GET,POST /v1/staff/service-levels  GET /v1/staff/service-levels/:level  PATCH,DELETE /v1/staff/service-levels/:level/target
		GET /v1/staff/schemas  PUT,DELETE /v1/staff/schemas/:event_name/:version
		GET,PUT /v1/staff/mask-rules /v1/staff/properties /v1/staff/suppliers /v1/staff/currency-rates`},
	{"compliance", `GET /v1/staff/audit`},
	{"ml", `GET,POST /v1/staff/training-sets  GET,DELETE /v1/staff/training-sets/:set  GET /v1/staff/training-sets/:set/file`},
	{"operator compliance", `POST /v1/staff/query /v1/declassifications/:declassification/decision  GET /v1/declassifications`},

	{sessions, `GET /`},
	{adminSessions + " @analyst @provider", `POST /switch`},
	{passwordSessions, `GET /account /account/two-step /account/two-step/qr
		POST /account/password /account/sign-out /account/two-step /account/two-step/codes /account/two-step/off`},
	{memberSessions, `GET C C/search C/explore C/funnel C/retention C/benchmarks C/start C/health C/schemas C/schemas/version
			C/event-types C/keeping /usage /billing /reference
		GET,POST C/views  POST C/views/:view/delete  GET C/visitors C/tours C/paths C/explain C/choices C/dashboards/:dashboard C/alerts C/alerts/:alert
		GET C/experiments C/experiments/:experiment  GET,POST C/experiments/new C/experiments/:experiment/settings
		POST C/experiments/:experiment/end C/experiments/:experiment/delete
		GET,POST C/dashboards C/dashboards/:dashboard/settings C/alerts/new
		POST C/dashboards/pin C/dashboards/:dashboard/tiles/:tile C/dashboards/:dashboard/delete C/dashboards/:dashboard/digests`},
	// An analyst can change its own, and these are another's.
	{adminSessions, `POST C/alerts/:alert C/alerts/:alert/pause C/alerts/:alert/delete C/dashboards/:dashboard/digests/:digest/delete`},
	{adminSessions, `GET C/events.csv C/start/arrival C/live C/live/events C/privacy /audit /audit/export
		POST C/start C/event-types C/benchmarks/opt-out C/schemas/strict C/rules/remove C/health/review/alert C/health/review/alert/stop
			C/privacy/erasures C/privacy/access C/consent/find C/keeping C/keeping/delete C/settings/projects C/settings/training
		GET,POST C/consent C/health/review C/schemas/new C/rules C/rules/try C/rules/remask C/settings
		GET C/keys C/keys/:key  GET,POST C/keys/new  POST C/keys/:key/rotate C/keys/:key/revoke
		GET C/webhooks C/webhooks/:webhook C/webhooks/:webhook/recover  GET,POST C/webhooks/new C/webhooks/:webhook/settings
		POST C/webhooks/:webhook/pause C/webhooks/:webhook/rotate C/webhooks/:webhook/delete C/webhooks/:webhook/test
			C/webhooks/:webhook/resend C/webhooks/:webhook/replay C/webhooks/:webhook/replay/stop
			C/webhooks/:webhook/batches/:batch/resend
		GET,POST C/exports C/exports/destinations/new C/exports/destinations/:destination
		GET C/exports/download C/exports/:export C/exports/:export/all.zip
		POST C/exports/:export/cancel C/exports/:export/delete C/exports/destinations/:destination/delete`},
	{"@owner", `GET,POST /members  GET /members/:user /billing/back
		POST /members/invitations/:invitation/revoke /members/:user/role /members/:user/reset-link
			/members/:user/reset-two-step /members/:user/remove /usage/cap /billing/checkout /billing/portal /billing/plan`},
	{"@operator", `GET,POST /staff/tenants /staff/tenants/:tenant /staff/plans /staff/brand /staff/overage
		POST /staff/tenants/:tenant/invitations /staff/tenants/:tenant/users/:user/reset /staff/tenants/:tenant/suspend
			/staff/tenants/:tenant/delete /staff/tenants/:tenant/invitations/:invitation/revoke
		GET,POST /staff/service-levels  GET /staff/service-levels/:level
		POST /staff/service-levels/:level/target /staff/service-levels/:level/target/reset
		GET /staff/pipeline /staff/statements`},
	{"@compliance", `GET /staff/audit /staff/audit/export  POST /staff/audit/verify`},
	{"@ml", `GET,POST /staff/training-sets  GET /staff/training-sets/:set/file  POST /staff/training-sets/:set/delete`},
	{staffSessions, `GET /staff/aggregates /staff/declassifications  POST /staff/declassifications/:request`},
}
