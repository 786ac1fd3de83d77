// Package lifecycle is described by its service.
package lifecycle

// Service is what the API and the console call.
type Service struct{}
