package ingest

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/valyala/fastjson"

	"peerlens/internal/control/store"
	"peerlens/internal/privacy"
	"peerlens/internal/privacy/scan"
)

// maxSingleChanges are read one tenant at a time. More, and all tenants are read again.
const maxSingleChanges = 100

// directory holds every partner's projects, so that a feed's batch needs one look at the control database, and not
// one for each tenant. It goes by the table tenant_changes, so a change binds the very next batch on every server.
type directory struct {
	// refreshing is held by the one caller that is reading changes, and guards number and names.
	refreshing sync.Mutex
	// number is that of the last change that byName has.
	number int64

	mu sync.RWMutex
	// byName has each tenant's projects, the oldest first, under its id and under its external id. The lists never change.
	byName map[string][]*target
	// names serves all projects, whose own would each be cold. Every change replaces it, so it outlives no erasure.
	names *scan.Names
}

// target is a project as it was when the directory read it.
type target struct {
	store.Project
	// policy is nil until the first event.
	policy atomic.Pointer[privacy.Policy]
	// credit is how many more events its tenant's limits have allowed, until the Unix millisecond creditEnds.
	credit, creditEnds atomic.Int64
}

func newTarget(p store.Project) *target {
	// Each event's placement is compared with others', which takes no reading when they share their bytes.
	p.Placement = unique.Make(p.Placement).Value()
	return &target{Project: p}
}

type tenantChange struct {
	TenantID string
	Number   int64
}

func changesAfter(ctx context.Context, q store.Querier, number int64) ([]tenantChange, error) {
	return store.All[tenantChange](ctx, q, `SELECT tenant_id, number FROM tenant_changes WHERE number > $1 ORDER BY number`, number)
}

// refresh takes in the changes that were committed before the call, and returns the number of the last.
func (d *directory) refresh(ctx context.Context, db *store.DB) (number int64, names *scan.Names, err error) {
	d.refreshing.Lock()
	defer d.refreshing.Unlock()
	changes, err := changesAfter(ctx, db, d.number)
	if err != nil {
		return 0, nil, err
	}
	if d.byName == nil || len(changes) > maxSingleChanges {
		err = d.readAll(ctx, db)
	} else {
		for i := 0; err == nil && i < len(changes); i++ {
			err = d.read(ctx, db, changes[i].TenantID)
		}
	}
	if err == nil && len(changes) > 0 {
		d.number = changes[len(changes)-1].Number
	}
	if d.names == nil || len(changes) > 0 {
		d.names = new(scan.Names)
	}
	return d.number, d.names, err
}

func (d *directory) readAll(ctx context.Context, db *store.DB) error {
	projects, err := store.Projects(ctx, db, store.Partners)
	if err != nil {
		return err
	}
	byName := map[string][]*target{}
	for _, p := range projects {
		if byName[p.TenantID] = append(byName[p.TenantID], newTarget(p)); p.ExternalID != "" {
			byName[p.ExternalID] = byName[p.TenantID]
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.byName = byName
	return nil
}

func (d *directory) read(ctx context.Context, db *store.DB, tenantID string) error {
	projects, err := store.Projects(ctx, db, store.Partners+` AND t.id = $1`, tenantID)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if before := d.byName[tenantID]; before != nil {
		// Another tenant may have been given the external id since.
		if named := d.byName[before[0].ExternalID]; named != nil && named[0].TenantID == tenantID {
			delete(d.byName, before[0].ExternalID)
		}
		delete(d.byName, tenantID)
	}
	var targets []*target
	for _, p := range projects {
		targets = append(targets, newTarget(p))
		if d.byName[tenantID] = targets; p.ExternalID != "" {
			d.byName[p.ExternalID] = targets
		}
	}
	return nil
}

var (
	noTenant       = &privacy.Reject{Code: privacy.CodeMissingField, Detail: "tenant_id is required, as text or a number, since this feed serves all tenants."}
	unknownTenant  = &privacy.Reject{Code: privacy.CodeUnknownTenant, Detail: "tenant_id is neither the id nor the external id of a tenant."}
	unknownProject = &privacy.Reject{Code: privacy.CodeUnknownProject, Detail: "project_id is not the id of one of the tenant's projects."}
)

// find returns the project that an event names.
func (d *directory) find(e *fastjson.Value) (*target, *privacy.Reject) {
	name := nameIn(e.Get("tenant_id"))
	if len(name) == 0 {
		return nil, noTenant
	}
	d.mu.RLock()
	projects := d.byName[string(name)]
	d.mu.RUnlock()
	if projects == nil {
		return nil, unknownTenant
	}
	named := e.Get("project_id")
	if named == nil || named.Type() == fastjson.TypeNull || named.Type() == fastjson.TypeString && len(named.GetStringBytes()) == 0 {
		return projects[0], nil
	}
	if i := slices.IndexFunc(projects, func(p *target) bool { return p.ID == string(named.GetStringBytes()) }); i >= 0 {
		return projects[i], nil
	}
	return nil, unknownProject
}

// nameIn returns a text, or a number as it was written.
func nameIn(v *fastjson.Value) []byte {
	if v != nil && v.Type() == fastjson.TypeNumber {
		return v.MarshalTo(nil)
	}
	return v.GetStringBytes()
}
