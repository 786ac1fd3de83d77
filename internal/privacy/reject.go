package privacy

import "fmt"

// The limits on one event.
const (
	// MaxEventBytes bounds an event's JSON. The caller checks it, and rejects with CodeTooLarge.
	MaxEventBytes = 32 << 10
	// MaxDepth bounds the nesting of objects and lists. The event itself is the first level.
	MaxDepth = 16
	// MaxAttributes bounds the members of attributes, unknown top-level fields included.
	MaxAttributes = 256
	// MaxIDBytes bounds event_id and event_name.
	MaxIDBytes = 128
)

// The reasons for which an event is rejected.
const (
	CodeInvalidJSON       = "invalid_json"
	CodeTooLarge          = "too_large"
	CodeTooDeep           = "too_deep"
	CodeTooManyAttributes = "too_many_attributes"
	CodeMissingField      = "missing_field"
	CodeInvalidField      = "invalid_field"
	CodeTooOld            = "too_old"
	CodeInFuture          = "in_future"
	CodeDomainEvent       = "domain_event"
	CodeMaskRule          = "mask_rule"
	CodeUnknownEvent      = "unknown_event"
	CodeSchemaViolation   = "schema_violation"
)

// Reject says why an event was refused. It never holds a sender's value, or a key that
// a sender chose, so it is safe to log and to store.
type Reject struct {
	Code, Detail string
}

// fail rejects the current event. The first reason stands, so the steps of a capture
// can run on without checking after each field.
func (c *Capture) fail(code, format string, args ...any) {
	if c.reject == nil {
		c.reject = &Reject{Code: code, Detail: fmt.Sprintf(format, args...)}
	}
}
