// Package rewrite is described by its service.
package rewrite

// Service is what the API and the console call.
type Service struct{}
