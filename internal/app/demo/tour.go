package demo

import (
	"math"
	"slices"
	"time"
)

var (
	tourRules  = []string{"transfer_too_short", "nights_do_not_join", "group_too_large", "closed_on_that_day"}
	driftKinds = []string{"price", "availability", "schedule"}
	// driftingSuppliers has the least steady first. The later ones are also quicker to mend.
	driftingSuppliers = []string{"tourloom", "skyledger", "roomharbor", "bedbridge", "staylink", "direct"}
)

// buildTour has an agent put a tour together in a session of its own, and follows what becomes of it.
func (s session) buildTour() {
	s.sessionID, s.surface = s.newID("s-"), "tour_builder_closed"
	tour, items := s.newID("tour-"), 3+s.random.IntN(6)
	s.emit("tour.composition.created", nil, fields{"composition_id": tour, "items": items, "destination": popular(s.random, topics).place})
	for s.chance(0.3) {
		s.wait(2 * time.Minute)
		s.emit("tour.composition.rule_violation_detected", nil, fields{"composition_id": tour, "rule": popular(s.random, tourRules), "blocking": s.chance(0.4)})
	}
	if !s.chance(0.8) {
		return
	}
	proposal := s.newID("proposal-")
	price := fields{"value_minor": int64(s.around(2400, 0.4)) * 100, "currency": s.currency}
	s.wait(8 * time.Minute)
	s.emit("tour.proposal.published", price, fields{"proposal_id": proposal, "composition_id": tour, "items": items})
	for s.chance(0.3) {
		s.drift(tour)
	}
	if !s.chance(0.85) {
		return
	}
	s.wait(3 * time.Minute)
	s.emit("tour.proposal.shared", nil, fields{"proposal_id": proposal, "channel": popular(s.random, []string{"link", "email", "messenger"})})
	if !s.chance(0.72) {
		return
	}
	// The customer is another person.
	s.sessionID, s.actor, s.visitor = s.newID("s-"), "", &visitor{browser: s.newID("browser-"), device: "mobile_phone", currency: s.currency, market: s.market}
	for again := true; again; again = s.chance(0.4) {
		s.wait(3 * time.Hour)
		s.emit("tour.proposal.viewed", nil, fields{"proposal_id": proposal})
	}
	if !s.chance(0.42) {
		return
	}
	s.wait(10 * time.Minute)
	s.emit("tour.proposal.accepted_for_conversion", price, fields{"proposal_id": proposal})
	transaction := s.newID("tx-")
	s.wait(time.Minute)
	s.emit("tour.booking_transaction.started", price, fields{"transaction_id": transaction, "composition_id": tour, "items": items})
	if s.chance(0.09) {
		s.wait(20 * time.Second)
		s.emit("tour.booking_transaction.compensation_triggered", fields{"supplier_id": popular(s.random, driftingSuppliers)},
			fields{"transaction_id": transaction, "composition_id": tour, "reason": "sold_out"})
	}
}

// drift has a supplier change its offer some time later. No person causes that.
func (s session) drift(tour string) {
	s.sessionID, s.actor, s.visitor = "", "", &visitor{}
	supplier, id, kind := popular(s.random, driftingSuppliers), s.newID("drift-"), popular(s.random, driftKinds)
	s.wait(12 * time.Hour)
	s.emit("tour.drift.detected", fields{"supplier_id": supplier}, fields{"drift_id": id, "composition_id": tour, "kind": kind})
	if detected := s.clock; s.chance(0.88) {
		s.wait(6 * time.Hour / time.Duration(1+slices.Index(driftingSuppliers, supplier)))
		s.emit("tour.drift.resolved", fields{"supplier_id": supplier}, fields{
			"drift_id": id, "composition_id": tour, "kind": kind, "resolution": popular(s.random, []string{"repriced", "replaced"}),
			"duration_seconds": math.Ceil(s.clock.Sub(detected).Seconds()),
		})
	}
}
