// Package star keeps the star schema.
package star

// Service keeps the star schema.
type Service struct{}
