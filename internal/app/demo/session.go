package demo

import (
	"maps"
	"math"
	"time"
)

// session is one visit: a few searches, some of which lead on to a booking.
type session struct {
	*traffic
	*visitor
	sessionID, surface string
	// actor is empty until the visitor signs in.
	actor string
	clock time.Time
	// referrer and the attributes in landing go with the first event.
	referrer string
	landing  fields
}

func (t *traffic) startSession(at time.Time) {
	s := session{traffic: t, visitor: t.nextVisitor(), sessionID: t.newID("s-"), surface: "b2c_storefront", clock: at}
	if t.chance(0.1) {
		s.surface = "agency_working"
		s.signIn()
		if t.plan == "enterprise" && t.chance(0.4) {
			s.buildTour()
		}
	} else {
		s.arrive()
	}
	for !s.search() && t.chance(0.42) {
		s.wait(50 * time.Second)
	}
}

// arrive chooses where a visit comes from: a campaign, another site or neither.
func (s *session) arrive() {
	s.landing = fields{"path": popular(s.random, landingPaths)}
	if roll := s.random.Float64(); roll < 0.35 {
		c := popular(s.random, campaigns)
		s.landing["utm_source"], s.landing["utm_medium"], s.landing["utm_campaign"] = c.source, c.medium, c.name
	} else if roll < 0.8 {
		s.referrer = popular(s.random, referrers)
	}
}

// signIn gives the rest of the session's events an actor.
func (s *session) signIn() {
	if s.account == "" {
		s.account = s.newID("customer-")
	}
	s.actor = s.account
}

// search runs one search and what follows from it, and reports whether it ended in a booking.
func (s *session) search() bool {
	wanted, found := popular(s.random, topics), 3+int(s.around(45, 0.8))
	if s.chance(s.missRate * (1.2 - 0.35*s.progress(s.clock))) {
		wanted, found = popular(s.random, misses), 0
	}
	queryID := s.newID("q-")
	context := fields{
		"query": wanted.query, "query_id": queryID, "index_slug": wanted.index, "found": found,
		"latency_ms": math.Ceil(s.around(s.latency*(1.15-0.2*s.progress(s.clock)), 0.5)), "sort": popular(s.random, sorts),
	}
	if s.chance(0.3) {
		context["filters"] = popular(s.random, filters)
	}
	nights := 1 + s.random.IntN(7)
	s.emit("search.query.executed", context, fields{"nights": nights, "adults": 1 + s.random.IntN(3)})
	if found == 0 {
		s.emit("search.zero_results.shown", fields{"query": wanted.query, "query_id": queryID, "index_slug": wanted.index}, nil)
		return false
	}
	clickRate := s.clickRate * wanted.appeal * (0.92 + 0.14*s.progress(s.clock))
	if s.device == "mobile_phone" {
		clickRate *= 0.88
	}
	for ; s.chance(clickRate); clickRate *= 0.4 {
		if offer := s.click(wanted, queryID, found); offer != nil && s.book(offer, wanted.price, nights) {
			return true
		}
	}
	return false
}

// click opens a result, and returns the offer if the visitor stays to look at it.
func (s *session) click(wanted topic, queryID string, found int) fields {
	product := wanted.place + "-" + popular(s.random, rooms)
	s.wait(12 * time.Second)
	position := min(found, 1+int(s.random.ExpFloat64()*2.6))
	s.emit("search.result.clicked", fields{"query_id": queryID, "product_id": product, "position": position}, nil)
	if !s.chance(0.82) {
		return nil
	}
	offer := fields{
		"query_id": queryID, "product_id": product, "supplier_id": popular(s.random, suppliers),
		"property_id": propertyID(wanted.place, s.random.IntN(len(propertyKinds))),
	}
	s.wait(3 * time.Second)
	s.emit("offer.viewed", offer, nil)
	return offer
}

func (s *session) book(offer fields, price float64, nights int) bool {
	lift := s.expose()
	if s.surface == "agency_working" && s.chance(0.6) {
		s.propose(offer)
	}
	if !s.chance(0.2 * lift) {
		return false
	}
	s.wait(90 * time.Second)
	s.emit("booking_funnel.checkout.started", offer, nil)
	if s.chance(0.8) {
		s.signIn()
	}
	if !s.chance(s.bookRate) {
		s.wait(4 * time.Minute)
		s.emit("booking_funnel.checkout.abandoned", offer, nil)
		return false
	}
	purchase := maps.Clone(offer)
	purchase["conversion_type"], purchase["currency"] = "booking", s.currency
	purchase["value_minor"] = int64(s.around(price, 0.3)) * 100
	s.wait(3 * time.Minute)
	s.emit("booking_funnel.purchase.completed", purchase, fields{"nights": nights})
	if s.chance(0.4) {
		s.wait(5 * time.Minute)
		s.emit("post_booking.voucher.viewed", fields{"product_id": offer["product_id"]}, nil)
	}
	return true
}

func (s *session) propose(offer fields) {
	s.wait(2 * time.Minute)
	s.emit("proposal.created", offer, nil)
	if s.chance(0.75) {
		s.wait(time.Minute)
		s.emit("proposal.shared", offer, fields{"channel": popular(s.random, []string{"link", "email", "pdf"})})
		if s.chance(0.6) {
			s.wait(40 * time.Minute)
			s.emit("proposal.viewed", offer, nil)
		}
	}
}

func (s *session) wait(typical time.Duration) {
	s.clock = s.clock.Add(time.Duration(s.around(float64(typical), 0.5)))
}

func (s *session) emit(name string, context, attributes fields) {
	first := s.landing != nil
	if first {
		maps.Copy(s.landing, attributes)
		if attributes, s.landing = s.landing, nil; s.referrer != "" {
			context["referrer"] = s.referrer
		}
	}
	s.upcoming = append(s.upcoming, draft{
		ID: s.newID("e-"), Name: name, OccurredAt: s.clock.UnixMilli(), Surface: s.surface,
		Session: s.sessionID, Actor: s.actor, Anonymous: s.browser, Locale: s.locale, Currency: s.currency, Geo: s.country, Device: s.device,
		Context: context, Attributes: attributes,
	})
	if first && s.account != "" && s.chance(0.6) {
		s.signIn()
	}
}

// backOffice adds an event that no visitor causes.
func (t *traffic) backOffice(at time.Time) {
	t.upcoming = append(t.upcoming, draft{
		ID: t.newID("e-"), Name: "system_health.supplier.timed_out", OccurredAt: at.UnixMilli(), Surface: "partner_api",
		Context: fields{"supplier_id": popular(t.random, suppliers), "latency_ms": math.Ceil(t.around(5000, 0.2))},
	})
}
