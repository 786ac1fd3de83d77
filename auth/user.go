package auth

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/mail"
	"slices"
	"strings"
	"unicode"

	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
)

// User is one person's place in the console: as a member of one tenant or, with no tenant, as staff.
// A person in several tenants has a user in each.
type User struct {
	ID          string     `json:"id"`
	TenantID    string     `json:"tenant_id"`
	Email       string     `json:"email"`
	Role        Role       `json:"role"`
	CreatedAt   store.Time `json:"created_at"`
	LastLoginAt store.Time `json:"last_login_at"`
	// TOTP is whether the user has a second factor.
	TOTP bool `json:"totp" db:"totp"`
	// HasPassword is false for a user who comes in only by a sign-in link or through a provider.
	HasPassword bool `json:"has_password"`
	// LoginID names the password and the second factor, which the person's other users may share.
	LoginID string `json:"-"`
}

// NewUser asks for a user.
type NewUser struct {
	// TenantID is "" for the caller's own side: its tenant or, for Command, the staff.
	TenantID string `json:"-"`
	Email    string `json:"email"`
	// Password may be "", for a user who is to have none.
	Password string `json:"password"`
	Role     Role   `json:"role"`
}

const (
	userColumns = `u.id, COALESCE(u.tenant_id, '') AS tenant_id, u.email, u.role, u.created_at, u.last_login_at,
		COALESCE(l.totp_secret, '') <> '' AS totp, l.id IS NOT NULL AS has_password, COALESCE(l.id, '') AS login_id`
	fromUsers   = ` FROM users u LEFT JOIN logins l ON l.id = u.login_id `
	selectUsers = `SELECT ` + userColumns + fromUsers
	maxEmail    = 254
)

// CreateUser adds a member, for an owner, an operator or Command; or adds staff, for Command.
func (s *Service) CreateUser(ctx context.Context, p Principal, n NewUser) (_ User, err error) {
	const action = "user.create"
	scope, hash := memberScope(p, n.TenantID), ""
	if n.Password != "" {
		if hash, err = s.hashFor(ctx, p, scope, action, n.Password); err != nil {
			return User{}, err
		}
	}
	return Change(ctx, s, p, scope, action, func(tx *store.Tx, r *audit.Record) (u User, err error) {
		if n.TenantID, err = namedTenant(ctx, tx, p, n.TenantID, r); err != nil {
			return u, err
		}
		if u, err = insertUser(ctx, tx, n, r); err == nil && hash != "" {
			err = addLogin(ctx, tx, &u, hash)
		}
		return u, err
	})
}

// insertUser adds a user without a password, and ends any invitation of it.
func insertUser(ctx context.Context, tx *store.Tx, n NewUser, r *audit.Record) (User, error) {
	u := User{ID: store.NewID("usr"), TenantID: n.TenantID, Email: foldEmail(n.Email), Role: n.Role, CreatedAt: store.At(tx.Now())}
	if err := cmp.Or(checkEmail(u.Email), checkUserRole(u.TenantID, u.Role)); err != nil {
		return User{}, err
	}
	added, err := tx.Exec(ctx, `INSERT INTO users (id, tenant_id, email, role, created_at)
			VALUES ($1, NULLIF($2, ''), $3, $4, $5) ON CONFLICT DO NOTHING`, u.ID, u.TenantID, u.Email, u.Role, u.CreatedAt)
	if err == nil && added == 0 {
		return User{}, problem.Conflict("email_taken", "Another user has this email.")
	}
	u.note(r)
	return u, cmp.Or(err, dropLink(ctx, tx, u.TenantID, u.Email))
}

// addLogin gives u a password of its own. It never joins u to one that exists, since whoever chose that one
// may not be the person whom u is meant for.
func addLogin(ctx context.Context, tx *store.Tx, u *User, hash string) error {
	id := store.NewID("lgn")
	added, err := tx.Exec(ctx, `INSERT INTO logins (id, email, password_hash) VALUES ($1, $2, $3) ON CONFLICT (email) DO NOTHING`, id, u.Email, hash)
	if err == nil && added == 0 {
		return problem.Conflict("email_taken", "This address has a password already. Invite it instead, or leave the password out.")
	}
	return cmp.Or(err, joinLogin(ctx, tx, u, id))
}

func joinLogin(ctx context.Context, tx *store.Tx, u *User, loginID string) error {
	u.LoginID, u.HasPassword = loginID, true
	_, err := tx.Exec(ctx, `UPDATE users SET login_id = $2 WHERE id = $1`, u.ID, loginID)
	return err
}

// memberAt returns the user that a tenant, or the staff, has for an address. If there is none, its ID is "".
func memberAt(ctx context.Context, q store.Querier, tenantID, email string) (User, error) {
	u, err := store.Get[User](ctx, q, selectUsers+`WHERE `+ofTenant+` AND u.email = $2`, tenantID, email)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return u, err
}

// ListUsers returns a tenant's members, or with tenantID "" those on the caller's own side.
// An admin may see the members, though only an owner may change them.
func (s *Service) ListUsers(ctx context.Context, p Principal, tenantID string) ([]User, error) {
	scope := memberScope(p, tenantID)
	if scope == ManageMembers {
		scope = Configure
	}
	return Read(ctx, s, p, scope, "user.list", func(r *audit.Record) ([]User, error) {
		tenantID, err := namedTenant(ctx, s.db, p, tenantID, r)
		if err := cmp.Or(err, p.RequireWholeTenant()); err != nil {
			return nil, err
		}
		users, err := store.All[User](ctx, s.db, selectUsers+`WHERE `+ofTenant+` ORDER BY u.email`, tenantID)
		r.Detail["rows"] = len(users)
		return users, err
	})
}

// Member returns one user of an owner's tenant.
func (s *Service) Member(ctx context.Context, p Principal, id string) (User, error) {
	return Read(ctx, s, p, ManageMembers, "user.read", func(*audit.Record) (User, error) {
		return findUser(ctx, s.db, p, p.tenantID, id)
	})
}

func findUser(ctx context.Context, q store.Querier, p Principal, tenantID, id string) (User, error) {
	u, err := store.Find[User](ctx, q, "user", selectUsers+`WHERE `+ofTenant+` AND u.id = $2`, tenantID, id)
	return u, NoteForeign(ctx, q, p, err, "user", "users", id)
}

// UserByEmail finds a user for Command. side, which is a tenant's id or "staff", is needed if the address has several.
func (s *Service) UserByEmail(ctx context.Context, p Principal, email, side string) (User, error) {
	if err := s.Allow(ctx, p, ManageStaff, "user.find"); err != nil {
		return User{}, err
	}
	users, err := store.All[User](ctx, s.db, selectUsers+`WHERE u.email = $1 AND $2 IN ('', COALESCE(u.tenant_id, 'staff')) ORDER BY u.created_at`, foldEmail(email), side)
	if err != nil || len(users) == 0 {
		return User{}, cmp.Or[error](err, problem.NotFound("user"))
	}
	if len(users) > 1 {
		var sides []string
		for _, u := range users {
			sides = append(sides, cmp.Or(u.TenantID, "staff"))
		}
		return User{}, problem.Conflict("several_users", "This address has several users. Choose one with --tenant: %s.", strings.Join(sides, ", "))
	}
	return users[0], nil
}

// hashFor hashes a new password ahead of the transaction that stores it, for a caller who has the scope.
func (s *Service) hashFor(ctx context.Context, p Principal, scope Scope, action, password string) (string, error) {
	if err := s.Allow(ctx, p, scope, action); err != nil {
		return "", err
	}
	hash, err := hashPassword(ctx, password)
	if err != nil {
		return "", s.record(ctx, p.Record(action), err)
	}
	return hash, nil
}

// memberScope is what it takes for p to change the users of the tenant that it named.
func memberScope(p Principal, tenantID string) Scope {
	switch {
	case p.tenantID != "":
		return ManageMembers
	case tenantID != "":
		return ManageTenants
	}
	return ManageStaff
}

func (u User) note(r *audit.Record) { r.Detail["user_id"], r.Detail["role"] = u.ID, u.Role }

func (u User) principal() Principal {
	return Principal{actor: u.ID, role: u.Role, tenantID: u.TenantID}
}

func foldEmail(email string) string { return strings.ToLower(strings.TrimSpace(email)) }

func checkEmail(email string) error {
	if len(email) <= maxEmail && !strings.ContainsFunc(email, unicode.IsControl) {
		if parsed, err := mail.ParseAddress(email); err == nil && parsed.Address == email {
			return nil
		}
	}
	return problem.Invalid("The field email must be a plain address, such as ana@example.com.")
}

// memberRoles are in rising order.
var memberRoles = []Role{RoleAnalyst, RoleAdmin, RoleOwner}

func checkUserRole(tenantID string, role Role) error {
	switch {
	case tenantID == "" && !role.isStaff():
		return problem.Invalid("The role of a user with no tenant must be operator, compliance or ml.")
	case tenantID != "" && !slices.Contains(memberRoles, role):
		return problem.Invalid("The field role must be owner, admin or analyst.")
	}
	return nil
}
