package privacy

import "strings"

// Coverage is what a policy says about an event name, or about one of its fields.
type Coverage struct {
	// Declared says that some version of the event's schema has it.
	Declared bool `json:"declared"`
	// Ruled says that a mask rule applies to the field or to what holds it.
	// For an event name, it says that some rule names that event.
	Ruled bool `json:"covered_by_rule"`
}

// Coverage looks up a dotted path such as attributes.a.b, or with "" the event name itself.
func (p *Policy) Coverage(eventName, path string) Coverage {
	def := p.define(eventName, "")
	at := scope{rules: p.rules[eventName], everyRules: p.rules["*"]}
	if path == "" {
		return Coverage{Declared: def != nil, Ruled: at.rules != nil}
	}
	if def != nil {
		at.declared = def.root
	}
	ruled := at.rule().action != actionNone
	for name := range strings.SplitSeq(path, ".") {
		at.step(name)
		ruled = ruled || at.rule().action != actionNone
	}
	return Coverage{Declared: at.declared != nil, Ruled: ruled}
}
