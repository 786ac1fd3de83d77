package levels_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/ops/levels"
)

func TestMain(m *testing.M) { apptest.Main(m) }

type obj = apptest.JSON

const path = "/v1/staff/service-levels"

// platform is an installation, as its operator and its services call it.
type platform struct {
	*apptest.Server
	levels.CreatedSource
	t        *testing.T
	operator string
}

func start(t *testing.T, change ...func(*apptest.Setup)) *platform {
	s := apptest.Start(t, change...)
	return &platform{Server: s, t: t, operator: s.StaffKey(t, auth.RoleOperator).Secret}
}

func (p *platform) call(method, below string, body any) apptest.Reply {
	p.t.Helper()
	return p.Call(p.t, method, path+below, p.operator, body)
}

func (p *platform) setUp() *platform {
	p.call("POST", "", obj{}).Decode(http.StatusCreated, &p.CreatedSource)
	return p
}

func (p *platform) send(events ...obj) {
	p.t.Helper()
	for some := range slices.Chunk(events, 500) {
		require.Empty(p.t, p.Call(p.t, "POST", "/v1/events", p.WriteKey, obj{"events": some}).JSON(http.StatusAccepted)["rejected"])
	}
	p.Drain(p.t)
}

// outcomes returns so many events with each value of a boolean attribute.
func outcomes(name string, at time.Time, attribute string, yes, no int) (events []obj) {
	for i := range yes + no {
		events = append(events, apptest.Event(name, at, obj{"attributes": obj{attribute: i < yes}}))
	}
	return events
}

func (p *platform) report() (r levels.Report) {
	p.t.Helper()
	p.call("GET", "", nil).Decode(http.StatusOK, &r)
	return r
}

func (p *platform) detail(id string) (d levels.Detail) {
	p.t.Helper()
	p.call("GET", "/"+id, nil).Decode(http.StatusOK, &d)
	return d
}
