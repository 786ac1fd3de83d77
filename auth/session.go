package auth

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"peerlens/internal/audit"
	"peerlens/internal/problem"
	"peerlens/internal/store"
)

// SessionLifetime is how long a console session lasts from its login.
const SessionLifetime = 7 * 24 * time.Hour

// Session returns who holds a session's token, with the role that the user has now. Otherwise it is a 401.
func (s *Service) Session(ctx context.Context, token string) (Principal, User, error) {
	u, err := store.Get[User](ctx, s.DB, selectUsers+`WHERE id = (SELECT user_id FROM sessions WHERE hash = $1 AND expires_at > $2)`,
		digest(token), store.At(s.DB.Now()))
	if errors.Is(err, sql.ErrNoRows) {
		return Principal{}, User{}, problem.Unauthorized("The session has ended; log in again.")
	}
	if err != nil {
		return Principal{}, User{}, problem.Unavailable(err, "The session cannot be checked right now.")
	}
	return u.principal(), u, nil
}

// Logout ends a session. One that has already ended is no error.
func (s *Service) Logout(ctx context.Context, token string) error {
	p, _, err := s.Session(ctx, token)
	if err != nil {
		if problem.From(err).Status == http.StatusUnauthorized {
			return nil
		}
		return err
	}
	_, err = commit(ctx, s, p.Record("session.logout"), func(tx *store.Tx, _ *audit.Record) (int64, error) {
		return tx.Exec(ctx, `DELETE FROM sessions WHERE hash = $1`, digest(token))
	})
	return err
}

// startSession also clears away the sessions that have expired.
func startSession(ctx context.Context, tx *store.Tx, userID string) (string, error) {
	if _, err := tx.Exec(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, store.At(tx.Now())); err != nil {
		return "", err
	}
	token := newSecret("pl_session_")
	_, err := tx.Exec(ctx, `INSERT INTO sessions (hash, user_id, expires_at) VALUES ($1, $2, $3)`,
		digest(token), userID, store.At(tx.Now().Add(SessionLifetime)))
	return token, err
}
