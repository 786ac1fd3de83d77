// Package erasure is described by its service.
package erasure

// Service is what the API and the console call.
type Service struct{}
