package query

// With so little room, a day of a few hundred searches is gathered in several stretches, as a large one is.
func init() { maxHeldRows = 150 }
