package api

import (
	"io"

	"peerlens/exports"
	"peerlens/exports/training"
	"peerlens/internal/core/httpapi"
	"peerlens/query"
)

func createTrainingSet(r *request) (any, error) {
	n, err := httpapi.Decode[training.NewSet](r)
	if err != nil {
		return nil, r.Query.Refuse(r.ctx, r.principal, query.TrainingRequest, "", err)
	}
	return r.Training.Create(r.ctx, r.principal, n)
}

func listTrainingSets(r *request) (any, error) {
	return field("training_sets")(r.Training.List(r.ctx, r.principal))
}

func getTrainingSet(r *request) (any, error) {
	return r.Training.Get(r.ctx, r.principal, r.Param("set"))
}

func deleteTrainingSet(r *request) (any, error) {
	return nil, r.Training.Delete(r.ctx, r.principal, r.Param("set"))
}

func downloadTrainingSet(r *request) (any, error) {
	return nil, r.Training.Download(r.ctx, r.principal, r.Param("set"), func(name string) io.Writer {
		return httpapi.Download(r, name, exports.Parquet.ContentType())
	})
}
