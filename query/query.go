// Package query is the only way to read events.
package query

// Service answers every read.
type Service struct{}
