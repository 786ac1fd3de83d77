package privacy

import "peerlens/internal/event"

// Classification says who may read a field.
type Classification struct {
	Class    event.PrivacyClass
	Purposes event.Purposes
}

// Field classifies a field that a question names.
func (p *Policy) Field(string) Classification {
	return Classification{Class: event.Behavioral, Purposes: p.purposes}
}

// Redact removes from an event row the fields that may not be read for purpose.
// Without schemas every field may be.
func (p *Policy) Redact(*event.Event, event.Purpose) {}
