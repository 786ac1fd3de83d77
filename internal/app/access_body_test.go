package app_test

import (
	"strings"
	"time"

	"peerlens/internal/control/store"
)

const (
	strictSchema = `{"properties":{"attributes":{"properties":{"note":{"x-privacy-class":"pii_strict"}}}}}`
	publicSchema = `{"properties":{"attributes":{"properties":{"note":{"x-privacy-class":"public"}}}}}`
)

// bodies holds a valid body for each route that names a tenant's object and does not take an empty one.
// $sink is the sink's URL, $hour an hour ago, $day today, and $name the name of the path's project.
// Any other $word is the id of an object.
var bodies = map[string]string{
	"POST /v1/keys":                            `{"role":"read","name":"Walk","project_id":"$own_project"}`,
	"PATCH P":                                  `{"timezone":"Europe/Rome"}`,
	"POST P/query":                             `{"metrics":["events"],"period":"7d"}`,
	"POST P/funnel":                            `{"steps":[{"event_name":"a"},{"event_name":"b"}],"period":"7d"}`,
	"POST P/retention":                         `{"start":{"event_name":"a"},"return":{"event_name":"b"},"interval":"day","period":"7d"}`,
	"POST P/paths":                             `{"start":{"event_name":"a"},"period":"7d"}`,
	"POST P/explain":                           `{"metric":"events","period":"7d"}`,
	"POST P/experiment":                        `{"exposure":{"event_name":"a"},"variant":"sort","control":"a","goal":{"metric":"ctr"}}`,
	"POST P/experiments":                       walkExperiment,
	"PUT P/experiments/:experiment":            walkExperiment,
	"POST P/dashboards":                        `{"name":"Walk"}`,
	"PATCH P/dashboards/:dashboard":            `{"name":"Walked"}`,
	"POST P/dashboards/:dashboard/answers":     `{"period":"7d"}`,
	"POST P/dashboards/:dashboard/digests":     `{"every":"week","emails":["ann@tenant.example"]}`,
	"POST P/alerts":                            `{"name":"Walk","kind":"stopped","paused":true}`,
	"PUT P/alerts/:alert":                      `{"name":"Walked","kind":"stopped","paused":true}`,
	"POST P/dry-run":                           `{"event":{"event_id":"1","event_name":"trip"}}`,
	"POST P/access-requests":                   `{"actor_id":"ann"}`,
	"POST P/erasures":                          `{"actor_id":"ann"}`,
	"POST /v1/erasures":                        `{"actor_id":"ann"}`,
	"POST P/consents":                          `{"actor_id":"bea","purposes":[]}`,
	"POST P/consents/search":                   `{"actor_id":"bea"}`,
	"POST P/review/mark":                       `{"ids":[1]}`,
	"POST P/review/remove":                     `{"ids":[1]}`,
	"PUT P/review/webhook":                     `{"url":"$sink"}`,
	"PUT P/schemas/:event_name/:version":       strictSchema,
	"POST P/declassifications":                 `{"event_name":"trip","version":"3","reason":"It is a code.","document":` + publicSchema + `}`,
	"PUT P/mask-rules":                         `{"rules":[{"event":"*","field":"attributes.other","action":"drop"}]}`,
	"PUT P/event-types":                        `{"types":{"Booked":"conversion"}}`,
	"POST P/remasks":                           `{"from":"2026-01-01","to":"2026-01-02"}`,
	"POST P/exports":                           `{"period":"24h","format":"csv","destination_id":"$destination"}`,
	"POST P/export-destinations":               `{"endpoint":"$sink","bucket":"walk","access_key_id":"id","secret_access_key":"secret"}`,
	"PATCH P/export-destinations/:destination": `{"daily":true}`,
	"POST P/webhooks":                          `{"url":"$sink"}`,
	"PATCH P/webhooks/:webhook":                `{"event_names":["trip"]}`,
	"POST P/webhooks/:webhook/resend":          `{"since":"$hour:00Z"}`,
	"POST P/webhooks/:webhook/replay":          `{"from":"$hour:00Z"}`,

	"POST /members/:user/role":                 "role=admin",
	"POST C/experiments/new":                   walkExperimentForm,
	"POST C/experiments/:experiment/settings":  walkExperimentForm,
	"POST C/dashboards":                        "name=Walk",
	"POST C/dashboards/pin":                    `title=Walk&tile={"query":{"metrics":["events"]}}`,
	"POST C/dashboards/:dashboard/tiles/:tile": "do=wide",
	"POST C/dashboards/:dashboard/settings":    "name=Walked",
	"POST C/dashboards/:dashboard/digests":     "every=week&emails=ann@tenant.example",
	"POST C/alerts/new":                        "name=Walk&metric=events&condition=stopped",
	"POST C/alerts/:alert":                     "name=Walked&metric=events&condition=stopped",
	"POST C/views":                             "name=Walk&page=/search",
	"POST C/benchmarks/opt-out":                "out=true",
	"POST C/schemas/strict":                    "strict=on",
	"POST C/schemas/new":                       "event=stay&version=1&document=" + strictSchema,
	"POST C/event-types":                       "new_name=Walked&new_type=conversion",
	"POST C/rules":                             "field=attributes.serial&effect=drop",
	"POST C/rules/remove":                      "event=*&field=attributes.code&action=drop&n=0",
	"POST C/rules/try":                         `sample={"event_id":"1","event_name":"trip"}`,
	"POST C/rules/remask":                      "from=$day&to=$day",
	"POST C/health/review":                     "mark=1",
	"POST C/health/review/alert":               "url=$sink",
	"POST C/privacy/erasures":                  "id=ann",
	"POST C/privacy/access":                    "id=ann",
	"POST C/consent":                           "id=bea",
	"POST C/consent/find":                      "id=bea",
	"POST C/keeping":                           "days=700",
	"POST C/keeping/delete":                    "name=$name",
	"POST C/settings":                          "name=Walk&timezone=UTC",
	"POST C/settings/projects":                 "name=Another&timezone=UTC",
	"POST C/settings/training":                 "ml_training=on",
	"POST C/keys/new":                          "role=read&name=Walk&project_id=$own_project",
	"POST C/keys/:key/rotate":                  "overlap_seconds=0",
	"POST C/webhooks/new":                      "url=$sink",
	"POST C/webhooks/:webhook/settings":        "url=$sink",
	"POST C/webhooks/:webhook/rotate":          "overlap_seconds=0",
	"POST C/webhooks/:webhook/resend":          "since=$hour",
	"POST C/webhooks/:webhook/replay":          "since=$hour",
	"POST C/exports":                           "from=$day&to=$day&format=csv&destination_id=$destination",
	"POST C/exports/destinations/new":          "endpoint=$sink&bucket=walk&access_key_id=id&secret_access_key=secret",
	"POST C/exports/destinations/:destination": "daily=on",
}

func bodyOf(route string) string {
	return bodies[strings.NewReplacer("/v1/projects/:project", "P", "/projects/:project", "C").Replace(route)]
}

// fill returns the text for a body's $word.
func (w *world) fill(word string, find func(string) string) string {
	switch now := w.Clock.Now().UTC(); word {
	case "sink":
		return w.sink
	case "hour":
		return now.Add(-time.Hour).Format("2006-01-02T15:04")
	case "day":
		return now.Format(time.DateOnly)
	case "name":
		name, _ := store.Get[string](w.t.Context(), w.DB, `SELECT name FROM projects WHERE id = $1`, find(":project"))
		return name
	}
	return find(":" + word)
}

const (
	walkExperiment     = `{"name":"Walk","from":"2020-01-01","exposure":{"event_name":"a"},"variant":"sort","control":"a","goal":{"metric":"ctr"}}`
	walkExperimentForm = `name=Walk&from=2020-01-01T00:00&exposure={"event_name":"a"}&variant=sort&control=a&goal={"metric":"ctr"}`
)
