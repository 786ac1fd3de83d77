package move

import (
	"context"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// UseCold has the old months of a server, and of its dedicated databases, move to a volume. Given none, it ends a recall.
func (s *Service) UseCold(ctx context.Context, p auth.Principal, server string, v writer.Volume) error {
	const action = "cold.use"
	was, err := s.coldSetting(ctx, p, action, server)
	switch named := v != (writer.Volume{}); {
	case err != nil:
		return err
	case was.BuiltIn && (named || was.Policy == ""):
		return problem.Invalid("The built-in engine takes no policy and volume. Give it a bucket with --cold-bucket.")
	case !named && was.Policy == "":
		return problem.Invalid("Name the server's storage policy and its cold volume, with --policy and --volume.")
	case named && v != was.Volume:
		if err := s.changeVolume(ctx, server, v); err != nil {
			return err
		}
		was.Volume = v
	}
	was.Recalled = false
	return s.setCold(ctx, p, action, server, was)
}

// RecallCold has all cold months of a server, and of its dedicated databases, move back, and stay until UseCold.
func (s *Service) RecallCold(ctx context.Context, p auth.Principal, server string) error {
	const action = "cold.recall"
	was, err := s.coldSetting(ctx, p, action, server)
	if err != nil {
		return err
	} else if was.Policy == "" {
		return problem.Invalid("The placement %s has no cold storage.", server)
	}
	was.Recalled = true
	return s.setCold(ctx, p, action, server, was)
}

func (s *Service) coldSetting(ctx context.Context, p auth.Principal, action, server string) (none cold.Setting, err error) {
	if err := s.auth.Allow(ctx, p, auth.ManageTenants, action); err != nil {
		return none, err
	}
	at, err := placements.Find(ctx, s.db, server)
	if err != nil {
		return none, err
	} else if at.Server != server {
		return none, problem.Invalid("The placement %s follows its server, so name %s.", server, at.Server)
	}
	return cold.SettingOf(ctx, s.placements, server)
}

// changeVolume refuses while months are on another, since they would no longer be known as cold.
func (s *Service) changeVolume(ctx context.Context, server string, v writer.Volume) error {
	names, err := s.OnServer(ctx, server)
	if err != nil {
		return err
	}
	for _, name := range names {
		site, err := s.placements.Reach(ctx, name)
		if err != nil {
			return err
		}
		if parts, err := cold.List(ctx, s.placements, site); err != nil {
			return err
		} else if len(parts.Stretches()) > 0 {
			return problem.Conflict("placement_in_use", "The placement %s has months on the volume %s. Recall them first.", name, parts.Name)
		}
	}
	return s.placements.Exclusively(ctx, server, func(ctx context.Context, site placements.Site) error {
		// So the right that erasures will need is known to be there.
		if err := site.AwaitDeletes(ctx, v); err != nil {
			return err
		}
		return site.UseVolume(ctx, v)
	})
}

// OnServer names a server's placements: its own, and its dedicated databases.
func (s *Service) OnServer(ctx context.Context, server string) ([]string, error) {
	return store.All[string](ctx, s.db, `SELECT name FROM placements WHERE ready AND server = $1 ORDER BY slot`, server)
}

func (s *Service) setCold(ctx context.Context, p auth.Principal, action, server string, to cold.Setting) error {
	if to.BuiltIn {
		to.Volume = writer.Volume{}
	}
	_, err := auth.Change(ctx, s.auth, p, auth.ManageTenants, action, func(tx *store.Tx, r *audit.Record) (int64, error) {
		r.Detail["placement"], r.Detail["policy"], r.Detail["volume"] = server, to.Policy, to.Name
		return tx.Exec(ctx, `UPDATE placements SET cold_policy = $2, cold_volume = $3, cold_recalled = $4 WHERE name = $1`, server, to.Policy, to.Name, to.Recalled)
	})
	return err
}
