// Package health is described by its service.
package health

// Service is what the API and the console call.
type Service struct{}
