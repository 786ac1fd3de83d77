// Package billing is described by its service.
package billing

// Service is what the API and the console call.
type Service struct{}
