package auth

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"peerlens/internal/control/audit"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/signature"
)

// Role is a kind of credential.
type Role string

// The roles. RoleAdmin is both an admin key and a console admin.
const (
	RoleWrite      Role = "write"
	RoleBrowser    Role = "browser"
	RoleRead       Role = "read"
	RoleExport     Role = "export"
	RoleAnalyst    Role = "analyst"
	RoleAdmin      Role = "admin"
	RoleOwner      Role = "owner"
	RoleToken      Role = "token"
	RoleOperator   Role = "operator"
	RoleCompliance Role = "compliance"
	// RoleML is a staff key or user that makes training sets.
	RoleML Role = "ml"
	// RoleIngest is a staff key that sends events for every tenant.
	RoleIngest Role = "ingest"
	// roleDelegate is an operator who acts for one tenant.
	roleDelegate Role = "delegate"
	// RoleCommand is whoever runs a command on the data folder.
	RoleCommand Role = "command"
)

func (r Role) isStaff() bool { return r == RoleOperator || r == RoleCompliance || r == RoleML }

// Scope is something that a role may do. Its text completes "This credential cannot ...".
type Scope string

// The scopes.
const (
	SendEvents     Scope = "send events"
	ReadAggregates Scope = "read aggregates"
	ReadBenchmarks Scope = "read benchmarks"
	ReadUsage      Scope = "read usage"
	ReadSettings   Scope = "read a tenant's settings"
	ReadRows       Scope = "read event rows"
	ExportRows     Scope = "pull or export event rows"
	ReadAudit      Scope = "read the audit log"
	// Curate is an analyst's too, and no read key's.
	Curate        Scope = "keep dashboards, experiments, alerts and digests"
	Configure     Scope = "manage configuration"
	ManageMembers Scope = "manage members"
	ManageBilling Scope = "manage billing"
	ManageTenants Scope = "manage tenants"
	ManageStaff   Scope = "manage staff"
	AskAcross     Scope = "ask questions across tenants"
	ReviewAudit   Scope = "review the audit log"
	// MakeTrainingSets is all that RoleML may do, and no other role has it.
	MakeTrainingSets Scope = "make or read training sets"
	// These two come with a session that began with a password, not with a role. Staff who lack a second factor have only the last.
	ManageAccount Scope = "manage a user's own account"
	SetUpTOTP     Scope = "set up a second factor"
	// SwitchTenant comes with a member's session, unless a sign-in link began it.
	SwitchTenant Scope = "switch between tenants"
)

type grant struct {
	scopes   []Scope
	purposes event.Purposes
}

var (
	readerGrant = grant{[]Scope{ReadAggregates, ReadBenchmarks, ReadUsage, ReadSettings}, event.PurposesOf(event.PartnerFacingAnalytics, event.PartnerBilling)}
	adminGrant  = grant{
		slices.Concat(readerGrant.scopes, []Scope{ReadRows, ExportRows, ReadAudit, Configure, Curate}),
		readerGrant.purposes | event.PurposesOf(event.ServiceDelivery),
	}
	grants = map[Role]grant{
		RoleWrite:      {scopes: []Scope{SendEvents}},
		RoleBrowser:    {scopes: []Scope{SendEvents}},
		RoleIngest:     {scopes: []Scope{SendEvents}},
		RoleExport:     {[]Scope{ExportRows}, event.PurposesOf(event.ServiceDelivery)},
		roleDelegate:   {scopes: []Scope{ReadSettings, Configure}},
		roleMonitor:    {[]Scope{ReadAggregates}, event.PurposesOf(event.PlatformAnalytics)},
		RoleRead:       readerGrant,
		RoleAnalyst:    {slices.Concat(readerGrant.scopes, []Scope{Curate}), readerGrant.purposes},
		RoleAdmin:      adminGrant,
		RoleOwner:      {slices.Concat(adminGrant.scopes, []Scope{ManageMembers, ManageBilling}), adminGrant.purposes},
		RoleToken:      {[]Scope{ReadAggregates}, event.PurposesOf(event.PartnerFacingAnalytics)},
		RoleOperator:   {[]Scope{ManageTenants, AskAcross}, event.PurposesOf(event.PlatformAnalytics, event.MLTraining)},
		RoleCompliance: {[]Scope{ReviewAudit, AskAcross}, event.PurposesOf(event.ComplianceAudit, event.SecurityIncident)},
		RoleML:         {[]Scope{MakeTrainingSets}, event.PurposesOf(event.MLTraining)},
		RoleCommand:    {scopes: []Scope{ManageTenants, ManageStaff, ReviewAudit}},
	}
)

// Principal is a caller whose credential has been checked. The zero Principal can do nothing.
type Principal struct {
	actor     string
	role      Role
	tenantID  string
	projectID string
	surface   string
	origins   []string
	filters   json.RawMessage

	// benchmarks says that a token may read them.
	benchmarks bool
	// fromStaff says that staff have held the credential, or asked for it.
	fromStaff bool

	signingSecret string
	// session is the caller's console session, if it has one.
	session session
}

// Command returns the principal of someone who runs a command on the data folder.
func Command() Principal { return Principal{actor: "command", role: RoleCommand} }

// OnBehalfOf returns a principal with an owner's rights over one tenant, for work that the server does
// for it (a webhook, an export) and for commands. actor names that work in the audit log.
func OnBehalfOf(tenantID, actor string) Principal {
	return Principal{actor: actor, role: RoleOwner, tenantID: tenantID, fromStaff: actor == Command().actor}
}

// Actor names the caller in the audit log: the id of a key or user, never a name or an address.
func (p Principal) Actor() string { return p.actor }

// Role returns the kind of credential.
func (p Principal) Role() Role { return p.role }

// TenantID returns the caller's tenant, or "" for staff.
func (p Principal) TenantID() string { return p.tenantID }

// ProjectID returns the one project that the caller is tied to, or "".
func (p Principal) ProjectID() string { return p.projectID }

// Surface returns the surface that a write or browser key is tied to, or "".
func (p Principal) Surface() string { return p.surface }

// Filters returns a scoped token's fixed filters.
func (p Principal) Filters() json.RawMessage { return p.filters }

// FrameOrigins returns the sites that may frame the pages that a token opens. With none, any site may.
func (p Principal) FrameOrigins() []string { return p.origins }

// AllowsOrigin reports whether a browser key lists origin.
func (p Principal) AllowsOrigin(origin string) bool { return slices.Contains(p.origins, origin) }

// Can reports whether the caller has the scope.
func (p Principal) Can(s Scope) bool {
	switch s {
	case SetUpTOTP:
		return p.session.Way == byPassword
	case ManageAccount:
		return p.session.Way == byPassword && p.role != ""
	case SwitchTenant:
		return p.session.Hash != "" && p.session.Way != byLink && p.tenantID != ""
	case ReadBenchmarks:
		if p.benchmarks {
			return true
		}
	}
	return slices.Contains(grants[p.role].scopes, s)
}

// Require returns a 403 unless the caller has the scope.
func (p Principal) Require(s Scope) error {
	if p.Can(s) {
		return nil
	}
	return problem.Forbidden("insufficient_scope", "This credential cannot %s.", s)
}

// RequireWholeTenant returns a 403 if the caller is tied to one project.
func (p Principal) RequireWholeTenant() error {
	if p.projectID == "" {
		return nil
	}
	return problem.Forbidden("insufficient_scope", "This credential is tied to one project, and this concerns more than that project.")
}

// RequirePurpose returns a 403 unless the caller's credential carries the purpose.
func (p Principal) RequirePurpose(purpose event.Purpose) error {
	if grants[p.role].purposes.Has(purpose) {
		return nil
	}
	return problem.Forbidden("purpose_not_allowed", "This credential carries the purposes %v only.", grants[p.role].purposes.List())
}

// RequireSignature returns a 401 if the caller's key is a signed one and header is not a fresh signature of body.
func (p Principal) RequireSignature(header string, body []byte, now time.Time) error {
	if p.signingSecret == "" {
		return nil
	}
	if err := signature.Verify(p.signingSecret, header, body, now); err != nil {
		return problem.New(http.StatusUnauthorized, "invalid_signature",
			"This key needs a signature of the uncompressed body, and the header %s %v.", signature.Header, err)
	}
	return nil
}

// Record starts an audit record of the caller's action, on its tenant's chain or, for staff, the platform's.
func (p Principal) Record(action string) audit.Record {
	r := audit.Record{Chain: p.tenantID, Actor: p.actor, Action: action, Detail: map[string]any{}}
	if r.Chain == "" || p.role == roleDelegate {
		r.Chain = audit.Platform
		r.Concerns(p.tenantID)
	}
	return r
}
