package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// plainHost keeps anything that a shell would act on out of a command that people paste.
var plainHost = regexp.MustCompile(`^[\w.:\[\]-]+$`)

// origin is the server's address as the reader's browser knows it.
func (r *request) origin() string {
	host := r.Request().Host
	if !plainHost.MatchString(host) {
		host = "HOST"
	}
	return r.Scheme() + "://" + host
}

// apiCall is a request that gives the numbers on a page.
type apiCall struct {
	caption string
	// path follows /v1/projects/ID, unless it starts with /v1.
	path string
	// body makes it a POST.
	body any
	// key names the variable that holds the key. By default it is READ_KEY.
	key string
}

func (c apiCall) command(r *request) string {
	path := c.path
	if !strings.HasPrefix(path, "/v1/") {
		path = "/v1/projects/" + r.project.ID + path
	}
	command := fmt.Sprintf("curl %s \\\n  -H \"Authorization: Bearer $%s\"", shellQuote(r.origin()+path), cmp.Or(c.key, "READ_KEY"))
	if body, err := json.Marshal(c.body); err == nil && c.body != nil {
		command += " \\\n  -d " + shellQuote(string(body))
	}
	return command
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
