package privacy

import "peerlens/internal/privacy/scan"

// personalByName returns the personal data that a member holds, going by its key.
// Where the key alone does not tell, the object around it does.
func personalByName(m *member, siblings []member, owner scan.Owner) scan.Kind {
	switch name := m.name; {
	case name.Kind == scan.Address && owner == scan.Place && name.Owner != scan.Person:
		return ""
	case name.Kind != "" || name.IfPerson == "":
		return name.Kind
	}
	if owner == scan.NoOwner {
		owner = ownerBySiblings(siblings)
	}
	if owner == scan.Person || owner == scan.NoOwner && scan.LooksLikePerson(view(m.value.GetStringBytes())) {
		return m.name.IfPerson
	}
	return ""
}

func ownerBySiblings(siblings []member) scan.Owner {
	owner := scan.NoOwner
	for _, s := range siblings[:min(len(siblings), MaxAttributes)] {
		if kind := s.name.Kind; kind == scan.Email || kind == scan.Phone || kind == scan.Document || kind == scan.BirthDate || kind == scan.PersonName {
			return scan.Person
		}
		if s.name.Owner == scan.Thing || s.name.Owner == scan.Place {
			owner = scan.Thing
		}
	}
	return owner
}
