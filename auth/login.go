package auth

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"time"

	"peerlens/internal/audit"
	"peerlens/internal/problem"
	"peerlens/internal/store"
)

// An address gets maxAttempts logins in the attemptWindow that starts with the first. A good one resets it.
const (
	maxAttempts   = 10
	attemptWindow = 5 * time.Minute
)

// account is a user with the hash of its password.
type account struct {
	User
	PasswordHash string
}

// Login starts a console session and returns its token. An unknown address and a wrong password get the
// same 401 after the same work, and are throttled alike with a 429.
func (s *Service) Login(ctx context.Context, email, password string) (token string, err error) {
	a, matches, err := s.checkLogin(ctx, foldEmail(email), password)
	if err != nil {
		return "", err
	}
	r := a.principal().Record("session.login")
	if a.ID == "" {
		r.Actor = "unknown"
	}
	if !matches {
		return "", s.record(ctx, r, wrongLogin())
	}
	return commit(ctx, s, r, func(tx *store.Tx, _ *audit.Record) (string, error) {
		// The password may have changed, or the user gone, while it was being checked.
		current, err := tx.Exec(ctx, `UPDATE users SET last_login_at = $3 WHERE id = $1 AND password_hash = $2`,
			a.ID, a.PasswordHash, store.At(tx.Now()))
		if err != nil {
			return "", err
		}
		if current == 0 {
			return "", wrongLogin()
		}
		if err := s.forgetAttempts(ctx, tx, a.Email); err != nil {
			return "", err
		}
		return startSession(ctx, tx, a.ID)
	})
}

func wrongLogin() error { return problem.Unauthorized("The e-mail address or the password is wrong.") }

// checkLogin holds a hash slot throughout, which also bounds the writes that strangers can cause.
func (s *Service) checkLogin(ctx context.Context, email, password string) (a account, matches bool, err error) {
	release, err := takeHashSlot(ctx)
	if err != nil {
		return a, false, err
	}
	defer release()
	if err := s.countAttempt(ctx, email); err != nil {
		return a, false, err
	}
	if checkEmail(email) == nil {
		a, err = store.Get[account](ctx, s.DB, `SELECT password_hash, `+userColumns+` FROM users WHERE email = $1`, email)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return a, false, err
		}
	}
	return a, passwordMatches(a.PasswordHash, password), nil
}

// countAttempt counts before the password is checked, so that attempts in parallel get no extra tries.
func (s *Service) countAttempt(ctx context.Context, email string) error {
	address, now := s.attemptKey(email), s.DB.Now()
	return s.DB.Tx(ctx, func(tx *store.Tx) error {
		if _, err := tx.Exec(ctx, `DELETE FROM login_attempts WHERE expires_at <= $1`, store.At(now)); err != nil {
			return err
		}
		tried, err := store.Get[struct {
			Attempts  int
			ExpiresAt store.Time
		}](ctx, tx, `INSERT INTO login_attempts (address, attempts, expires_at) VALUES ($1, 1, $2)
			ON CONFLICT (address) DO UPDATE SET attempts = login_attempts.attempts + 1 RETURNING attempts, expires_at`,
			address, store.At(now.Add(attemptWindow)))
		if err == nil && tried.Attempts > maxAttempts {
			return problem.RateLimited(tried.ExpiresAt.Time().Sub(now), "Too many logins failed for this address; try again in a few minutes.")
		}
		return err
	})
}

func (s *Service) forgetAttempts(ctx context.Context, tx *store.Tx, email string) error {
	_, err := tx.Exec(ctx, `DELETE FROM login_attempts WHERE address = $1`, s.attemptKey(email))
	return err
}

// attemptKey is a keyed hash, since people type passwords and other addresses into the e-mail field.
func (s *Service) attemptKey(email string) string {
	return hex.EncodeToString(s.Keys.Key("login", email))
}
