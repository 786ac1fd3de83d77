package exports

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"peerlens/internal/event"
)

type kind int

const (
	textKind   kind = iota
	objectKind      // JSON text, which is {} when absent
	timeKind        // an integer of Unix milliseconds
	integerKind
	floatKind
)

// column is one field of an exported event. Its kind says which accessor is set.
type column struct {
	name, jsonName string
	kind           kind
	text           func(*event.Event) string
	integer        func(*event.Event) event.Optional[int64]
	float          func(*event.Event) event.Optional[float64]
}

// columns is the layout of every export. Users' programs read it by position, so only append.
var columns = []column{
	text("event_id", "eventId", func(e *event.Event) string { return e.ID }),
	instant("created_at", "createdAt", func(e *event.Event) int64 { return e.OccurredAt }),
	text("organization_id", "organizationId", func(e *event.Event) string { return e.TenantID }),
	text("index_slug", "indexSlug", func(e *event.Event) string { return e.IndexSlug }),
	text("event_type", "type", func(e *event.Event) string { return event.Type(e.Name) }),
	text("query", "query", func(e *event.Event) string { return e.Query }),
	text("query_id", "queryId", func(e *event.Event) string { return e.QueryID }),
	text("session_id", "sessionId", func(e *event.Event) string { return e.SessionID }),
	text("anonymous_user_id", "anonymousUserId", anonymousUserID),
	integer("position", "position", func(e *event.Event) event.Optional[int64] { return e.Position }),
	text("product_id", "productId", func(e *event.Event) string { return e.ProductID }),
	object("filters_json", "filters", func(e *event.Event) string { return e.Filters }),
	text("sort", "sort", func(e *event.Event) string { return e.Sort }),
	text("locale", "locale", func(e *event.Event) string { return e.Locale }),
	text("referrer", "referrer", func(e *event.Event) string { return e.Referrer }),
	{name: "latency_ms", jsonName: "latencyMs", kind: floatKind, float: func(e *event.Event) event.Optional[float64] { return e.LatencyMS }},
	integer("found", "found", func(e *event.Event) event.Optional[int64] { return e.Found }),
	text("conversion_type", "conversionType", func(e *event.Event) string { return e.ConversionType }),
	integer("value_minor", "valueMinor", func(e *event.Event) event.Optional[int64] { return e.ValueMinor }),
	text("currency", "currency", func(e *event.Event) string { return e.Currency }),
	text("event_name", "eventName", func(e *event.Event) string { return e.Name }),
	object("attributes_json", "metadata", func(e *event.Event) string { return e.Attributes }),
	text("project_id", "projectId", func(e *event.Event) string { return e.ProjectID }),
	instant("ingested_at", "ingestedAt", func(e *event.Event) int64 { return e.IngestedAt }),
	text("event_version", "eventVersion", func(e *event.Event) string { return e.Version }),
	text("event_class", "eventClass", func(e *event.Event) string { return e.Class }),
	text("surface_id", "surfaceId", func(e *event.Event) string { return e.Surface }),
	text("client_currency", "clientCurrency", func(e *event.Event) string { return e.ClientCurrency }),
	text("client_geo_class", "clientGeoClass", func(e *event.Event) string { return e.Geo }),
	text("client_device_class", "clientDeviceClass", func(e *event.Event) string { return e.Device }),
	text("property_id", "propertyId", func(e *event.Event) string { return e.PropertyID }),
	text("supplier_id", "supplierId", func(e *event.Event) string { return e.SupplierID }),
	object("context_json", "context", func(e *event.Event) string { return e.Context }),
	text("schema_id", "schemaId", func(e *event.Event) string { return e.SchemaID }),
	text("privacy_class", "privacyClass", func(e *event.Event) string { return string(e.Privacy) }),
	text("retention_class", "retentionClass", func(e *event.Event) string { return string(e.Retention) }),
	text("purposes", "purposes", func(e *event.Event) string { return purposeLists[e.Purposes] }),
}

func text(name, jsonName string, get func(*event.Event) string) column {
	return column{name: name, jsonName: jsonName, kind: textKind, text: get}
}

func object(name, jsonName string, get func(*event.Event) string) column {
	return column{name: name, jsonName: jsonName, kind: objectKind, text: func(e *event.Event) string { return cmp.Or(get(e), "{}") }}
}

func integer(name, jsonName string, get func(*event.Event) event.Optional[int64]) column {
	return column{name: name, jsonName: jsonName, kind: integerKind, integer: get}
}

func instant(name, jsonName string, get func(*event.Event) int64) column {
	return column{name: name, jsonName: jsonName, kind: timeKind, integer: func(e *event.Event) event.Optional[int64] { return event.Some(get(e)) }}
}

func anonymousUserID(e *event.Event) string {
	if e.Forgotten {
		return "forgotten"
	}
	return e.Actor.String()
}

// purposeLists spells each set of purposes, with spaces between them.
var purposeLists = func() (lists [256]string) {
	for set := range lists {
		var names []string
		for _, p := range event.Purposes(set).List() {
			names = append(names, string(p))
		}
		lists[set] = strings.Join(names, " ")
	}
	return lists
}()

// appendNumber spells a time or a number, the same in CSV and JSON. An absent one adds nothing.
func (c *column) appendNumber(out []byte, e *event.Event) []byte {
	if c.kind == floatKind {
		if n := c.float(e); n.Set {
			return strconv.AppendFloat(out, n.Value, 'f', -1, 64)
		}
		return out
	}
	n := c.integer(e)
	switch {
	case !n.Set:
		return out
	case c.kind == timeKind:
		// RFC3339 is the one layout that package time formats quickly.
		out = time.UnixMilli(n.Value).UTC().AppendFormat(out, time.RFC3339)
		ms := n.Value % 1000
		return append(out[:len(out)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z')
	}
	return strconv.AppendInt(out, n.Value, 10)
}
