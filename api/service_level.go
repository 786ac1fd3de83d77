package api

import (
	"peerlens/internal/core/problem"
	"peerlens/internal/ops/levels"
)

func checkNoLevelParameters(r *request) error {
	if len(r.QueryParams()) > 0 {
		return problem.Invalid("Service levels take no parameters. They always cover the last 30 days.")
	}
	return nil
}

func listServiceLevels(r *request) (any, error) {
	if err := checkNoLevelParameters(r); err != nil {
		return nil, err
	}
	return r.ServiceLevels.Report(r.ctx, r.principal)
}

func showServiceLevel(r *request) (any, error) {
	if err := checkNoLevelParameters(r); err != nil {
		return nil, err
	}
	return r.ServiceLevels.Detail(r.ctx, r.principal, r.Param("level"))
}

func setUpServiceLevels(r *request, body levels.NewSource) (any, error) {
	return r.ServiceLevels.CreateSource(r.ctx, r.principal, body)
}

func setServiceLevelTarget(r *request, body levels.Target) (any, error) {
	return r.ServiceLevels.SetTarget(r.ctx, r.principal, r.Param("level"), body)
}

func resetServiceLevelTarget(r *request) (any, error) {
	return r.ServiceLevels.ResetTarget(r.ctx, r.principal, r.Param("level"))
}
