package query

import (
	"bytes"
	"encoding/json"
	"fmt"

	"peerlens/auth"
)

// FixedFilters checks the filters of a scoped token, and returns them in the form that the token carries.
func FixedFilters(filters []Filter) (json.RawMessage, error) {
	if _, err := checkFilters("filters", filters); err != nil {
		return nil, err
	}
	return json.Marshal(filters)
}

// fixedConditions returns the filters that the caller cannot lift.
func fixedConditions(p auth.Principal) ([]condition, error) {
	if p.Role() != auth.RoleToken {
		return nil, nil
	}
	var filters []Filter
	decoder := json.NewDecoder(bytes.NewReader(p.Filters()))
	decoder.UseNumber()
	if err := decoder.Decode(&filters); err != nil {
		return nil, fmt.Errorf("the filters of %s cannot be read", p.Actor())
	}
	return checkFilters("The token's filters", filters)
}
