package app_test

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/web/ui"
)

var (
	parameter = regexp.MustCompile(`:\w+`)
	// destructive routes use up the last object that their path names.
	destructive = regexp.MustCompile(`^DELETE .*:\w+$|/(delete|revoke|remove)$|:key/rotate$`)
	// namesObject matches a path that names something of one tenant's.
	namesObject = regexp.MustCompile(`:(project|key|user|invitation|deletion|tenant)\b`)
	// strangers are another tenant's callers, each with its like in the table.
	strangers = map[string]string{"stranger": "admin", "@stranger": "@owner"}
	// lastRoutes end the sessions.
	lastRoutes = []string{"POST /account/sign-out", "POST /logout"}
)

// admitted reads the table into the callers of each "METHOD path".
func admitted(t *testing.T) map[string][]string {
	table, expand := map[string][]string{}, map[byte]string{'P': "/v1/projects/:project", 'C': "/projects/:project", '/': "/"}
	for _, asset := range ui.Assets() {
		table["GET "+asset.Path] = strings.Fields(everyone)
	}
	for _, row := range access {
		var methods []string
		for word := range strings.FieldsSeq(row.routes) {
			if word != "P" && word != "C" && !strings.Contains(word, "/") {
				methods = strings.Split(word, ",")
				continue
			}
			for _, method := range methods {
				route := method + " " + expand[word[0]] + word[1:]
				require.NotContains(t, table, route, "it is in the table twice")
				table[route] = strings.Fields(row.callers)
			}
		}
	}
	return table
}

func TestEveryRouteLetsInOnlyItsCallers(t *testing.T) {
	w, table := newWorld(t), admitted(t)
	var routes []string
	for _, r := range w.Routes() {
		routes = append(routes, r.Method+" "+r.Path)
	}
	slices.SortFunc(routes, func(a, b string) int {
		return cmp.Or(slices.Index(lastRoutes, a)-slices.Index(lastRoutes, b), strings.Compare(a, b))
	})
	assert.Empty(t, without(routes, slices.Collect(maps.Keys(table))), "routes that the access table lacks")
	assert.Empty(t, without(slices.Collect(maps.Keys(table)), routes), "routes that only the access table has")
	checkSpecified(t, w.Specification, routes)
	for _, route := range routes {
		if callers, ok := table[route]; ok {
			for _, caller := range slices.Sorted(maps.Keys(w.callers)) {
				w.try(route, caller, callers)
			}
		}
	}
}

// try checks the answer that one caller gets from one route.
func (w *world) try(route, caller string, callers []string) {
	like, isStranger := strangers[caller]
	mayUse := slices.Contains(callers, cmp.Or(like, caller))
	switch {
	case mayUse && isStranger && namesObject.MatchString(route) && !slices.Contains(callers, "none"):
		status, _ := w.send(route, caller, w.object)
		missing, _ := w.send(route, caller, func(name string) string { return w.object(name) + "0" })
		assert.Equal(w.t, []int{404, 404}, []int{status, missing}, "%s as %s, with a real and a missing object", route, caller)
		w.tryUnderOwnProject(route, caller)
	case mayUse:
		find := w.object
		if names := parameter.FindAllString(route, -1); len(names) > 0 && destructive.MatchString(route) {
			find = with(find, names[len(names)-1], w.create(names[len(names)-1]))
		}
		status, body := w.send(route, caller, find)
		// This form names a held report, and there is none to find.
		lacksObject := route == "POST /staff/overage" && status == http.StatusNotFound
		assert.True(w.t, lacksObject || !isRefusal(status) && status < 500, "%s must let in %s, and answers %d %.150s", route, caller, status, body)
	default:
		status, body := w.send(route, caller, w.object)
		// A route that is for nobody may also find the request malformed without its secret, or tried too often.
		assert.True(w.t, isRefusal(status) || len(callers) == 0 && (status == 400 || status == 429),
			"%s must refuse %s, and answers %d %.150s", route, caller, status, body)
	}
}

// tryUnderOwnProject has a stranger name our object under a project that is the stranger's own.
func (w *world) tryUnderOwnProject(route, caller string) {
	if strings.Contains(route, ":project/") && strings.Count(route, ":") > 1 && !strings.Contains(route, ":event_name") {
		status, body := w.send(route, caller, with(w.object, ":project", w.stranger.ProjectID))
		assert.Equal(w.t, http.StatusNotFound, status, "%s as %s under its own project: %.150s", route, caller, body)
	}
}

func with(find func(string) string, name, id string) func(string) string {
	return func(asked string) string {
		if asked == name {
			return id
		}
		return find(asked)
	}
}

func isRefusal(status int) bool { return status == 401 || status == 403 || status == 404 }

// checkSpecified compares the /v1 routes with openapi.yaml. Preflights and HEAD need not be described.
func checkSpecified(t *testing.T, specification []byte, routes []string) {
	document, err := openapi3.NewLoader().LoadFromData(specification)
	require.NoError(t, err)
	var specified []string
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			specified = append(specified, method+" "+strings.NewReplacer("{", ":", "}", "").Replace(path))
		}
	}
	assert.Empty(t, without(specified, routes), "routes that only openapi.yaml has")
	assert.Empty(t, slices.DeleteFunc(without(routes, specified), func(route string) bool {
		return !strings.Contains(route, " /v1/") || strings.HasPrefix(route, "OPTIONS ") || strings.HasPrefix(route, "HEAD ")
	}), "routes that openapi.yaml lacks")
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}
