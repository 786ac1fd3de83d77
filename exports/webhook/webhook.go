// Package webhook is described by its service.
package webhook

// Service is what the API and the console call.
type Service struct{}
