// Package registry is described by its service.
package registry

// Service is what the API and the console call.
type Service struct{}
