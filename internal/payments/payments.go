// Package payments is described by its service.
package payments

// Service is what the API and the console call.
type Service struct{}
