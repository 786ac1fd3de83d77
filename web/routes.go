package web

import (
	"net/http"
	"slices"
	"strings"

	"peerlens/auth"
	"peerlens/web/ui"
)

// inProject starts the path of a page that belongs to one project.
const inProject = "/projects/:project"

// route is a page or an action for someone who is signed in and has its scope.
type route struct {
	method, path string
	scope        auth.Scope
	handle       func(*request) error
	// nav puts the page in the side navigation of those who have the scope.
	nav navEntry
}

// navEntry is a line of the side navigation. Groups appear in the order of their first route.
type navEntry struct{ group, label, icon string }

const get, post = http.MethodGet, http.MethodPost

func (c *Console) routes() []route {
	return slices.Concat(
		c.analyticsRoutes(), c.journeyRoutes(), c.dataRoutes(), c.deliveryRoutes(),
		c.staffRoutes(), c.settingsRoutes(), c.lifecycleRoutes(),
		c.usageRoutes(), c.paymentRoutes(), c.memberRoutes(), c.auditRoutes(), c.referenceRoutes(),
	)
}

// navigation lists the pages that the user may open. The current one is the closest above the request's route.
func (c *Console) navigation(r *request) []ui.NavGroup {
	var visible []route
	var current string
	for _, rt := range c.routes() {
		if rt.nav.label == "" || !r.principal.Can(rt.scope) {
			continue
		}
		visible = append(visible, rt)
		if strings.HasPrefix(r.Path()+"/", rt.path+"/") && len(rt.path) > len(current) {
			current = rt.path
		}
	}
	var groups []ui.NavGroup
	place := map[string]int{}
	for _, rt := range visible {
		if _, ok := place[rt.nav.group]; !ok {
			place[rt.nav.group] = len(groups)
			groups = append(groups, ui.NavGroup{Title: rt.nav.group})
		}
		group := &groups[place[rt.nav.group]]
		group.Links = append(group.Links, ui.Link{
			Label: rt.nav.label, Icon: rt.nav.icon, Href: pathFor(rt.path, r.project.ID), Current: rt.path == current,
		})
	}
	return groups
}

// pathFor fills the project into a route's path.
func pathFor(path, projectID string) string { return strings.Replace(path, ":project", projectID, 1) }
