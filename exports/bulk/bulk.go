// Package bulk is described by its service.
package bulk

// Service is what the API and the console call.
type Service struct{}
