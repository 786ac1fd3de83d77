package api

import "peerlens/exports/reports"

func listExperiments(r *request) (any, error) {
	return field("experiments")(r.Reports.Experiments(r.ctx, r.principal, r.Param("project")))
}

func createExperiment(r *request, settings reports.ExperimentSettings) (any, error) {
	return r.Reports.CreateExperiment(r.ctx, r.principal, r.Param("project"), settings)
}

func getExperiment(r *request) (any, error) {
	return r.Reports.Experiment(r.ctx, r.principal, r.Param("project"), r.Param("experiment"))
}

func replaceExperiment(r *request, settings reports.ExperimentSettings) (any, error) {
	return r.Reports.ChangeExperiment(r.ctx, r.principal, r.Param("project"), r.Param("experiment"), func(all *reports.ExperimentSettings) { *all = settings })
}

func deleteExperiment(r *request) (any, error) {
	return nil, r.Reports.DeleteExperiment(r.ctx, r.principal, r.Param("project"), r.Param("experiment"))
}

func answerExperiment(r *request) (any, error) {
	e, err := r.Reports.Experiment(r.ctx, r.principal, r.Param("project"), r.Param("experiment"))
	if err != nil {
		return nil, err
	}
	return r.Query.Experiment(r.ctx, r.principal, r.Param("project"), e.Experiment)
}
