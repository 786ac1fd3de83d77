package privacy

// Rule is a mask rule: what to do with a field of an event.
type Rule struct {
	// Event is an event name, or "*" for every event.
	Event string `json:"event"`
	// Field is a standard field, "attributes.PATH" or "context.PATH". A reject rule may have none.
	Field string `json:"field,omitempty"`
	// Action is drop, mask or reject.
	Action string `json:"action"`
	// Function says how to mask: hash (or md5), month_trunc, mask_middle, keep_first_n or keep_last_n.
	Function string `json:"function,omitempty"`
	// N is the number of characters to keep.
	N int `json:"n,omitempty"`
}
