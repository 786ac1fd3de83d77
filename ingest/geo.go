package ingest

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/oschwald/maxminddb-golang/v2"
)

// Geo turns a request into a country or country-region. The zero Geo knows nothing.
// The address is looked at in memory and goes nowhere.
type Geo struct {
	// TrustedProxies may speak for a client, in CountryHeader and X-Forwarded-For.
	TrustedProxies []netip.Prefix
	CountryHeader  string
	Database       *maxminddb.Reader
}

func (g Geo) trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(g.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(addr.Unmap()) })
}

func (g Geo) ofRequest(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return ""
	}
	client := peer.Addr()
	if country := r.Header.Get(g.CountryHeader); country != "" && g.trusts(client) {
		return country
	}
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		next, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !g.trusts(client) {
			break
		}
		client = next
	}
	return g.ofAddress(client)
}

func (g Geo) ofAddress(addr netip.Addr) string {
	type code struct {
		ISO string `maxminddb:"iso_code"`
	}
	var place struct {
		Country      code   `maxminddb:"country"`
		Subdivisions []code `maxminddb:"subdivisions"`
	}
	if g.Database == nil || g.Database.Lookup(addr.Unmap()).Decode(&place) != nil {
		return ""
	}
	if len(place.Subdivisions) > 0 && place.Subdivisions[0].ISO != "" {
		return place.Country.ISO + "-" + place.Subdivisions[0].ISO
	}
	return place.Country.ISO
}
