package linked

import (
	"encoding/binary"
	"net/url"
	"slices"
	"strings"

	"peerlens/internal/core/event"
	"peerlens/internal/core/visit"
	"peerlens/query/internal/column"
	"peerlens/query/internal/link"
)

// Visible is the events that allow the read's purpose, as do their people, and have not expired. Nothing else counts, or links.
var Visible = func() Rows {
	purposes, classes := plain["purposes"], plain["retention_class"]
	rows := Derive("visible", func(d *Day) column.Bits {
		p := d.project
		rows := purposes.On(d).Where(func(set string) bool { return event.Purposes(byteOf(set))&p.purpose != 0 }).Without(refused.On(d))
		for i, class := range event.RetentionClasses {
			if expired := d.RowAt(p.oldest[i]); expired > 0 {
				ofClass := classes.On(d).Where(func(name string) bool { return name == string(class) })
				rows = rows.Without(ofClass.Before(expired))
			}
		}
		return rows
	}, purposes, classes, refused, Times).called("visible")
	rows.viewed = true
	return rows
}()

// Session is each event's session: the one that it names, or else a derived one, which ends with the day.
// Its values begin with those of sentSession.
var Session = func() Field {
	sent, actors, devices := Only(sentSession, Visible), Only(actor, Visible), Only(anonymous, Visible)
	return Derive("session", func(d *Day) *column.Column {
		named, ms := sent.On(d), d.Offsets()
		sessions, keys := named.Codes(), named.Copy()
		if !slices.Contains(sessions, 0) {
			return named
		}
		visit.DeriveSessions(ms, sessions, idsOf(actors.On(d)), idsOf(devices.On(d)), func(i int) uint32 {
			// No two sessions start with one id in one millisecond.
			id, at := actors.On(d).At(uint32(i)), uint64(d.Start()+int64(ms[i]))
			if id == "" {
				id, at = devices.On(d).At(uint32(i)), ^at
			}
			key := event.Hash([]byte(id))
			binary.LittleEndian.PutUint64(key[:], binary.LittleEndian.Uint64(key[:])^at)
			return keys.Append(string(key[:]))
		})
		return column.Of(sessions, keys)
	}, sent, actors, devices, Times).called("session")
}()

func idsOf(c *column.Column) link.IDs { return link.IDs{Of: c.Codes(), Len: c.Len()} }

// The letter before the hash in a value of Person.
const (
	isActor     = "a"
	isAnonymous = "n"
)

// Person is each event's actor, or its session's only one, or else its anonymous id. Which actor such an id stands
// for can change with any later event, so that is looked up when a read runs.
var Person = func() Field {
	sessions, actors, devices := Only(sentSession, Visible), Only(actor, Visible), Only(anonymous, Visible)
	near := windowBy(tie{sessions, sharedSessions})
	return Derive("person", func(d *Day) *column.Column {
		w := near.On(d)
		actorCodes, actorKeys := w.weave(d, actors)
		codes := own(w, link.Actors(w.times(d), w.ids(d, sessions), actorCodes))
		var keys column.Values
		device := devices.On(d)
		ofActor, ofDevice := make([]uint32, actorKeys.Len()), make([]uint32, device.Len())
		for row, code := range codes {
			known, kind, from := ofActor, isActor, &actorKeys
			if code == 0 {
				known, kind, from, code = ofDevice, isAnonymous, &device.Values, device.Code(uint32(row))
			}
			if code != 0 && known[code] == 0 {
				known[code] = keys.Append(kind + from.Value(code))
			}
			codes[row] = known[code]
		}
		return column.Of(codes, keys)
	}, near, sessions.around(), actors.around(), Times.around(), devices).called("person")
}()

// bySession is the window in which a session's fields are looked for.
var bySession = windowBy(tie{Session, sharedSessions})

// Earliest returns for each event the earliest value that its session has within 24 hours of it.
func (l Links) Earliest(f Field) Field {
	f = Only(f, l.among)
	return Derive("earliest", func(d *Day) *column.Column {
		w := bySession.On(d)
		codes, values := w.weave(d, f)
		if values.Len() > 1 {
			codes = link.Earliest(w.times(d), w.ids(d, Session), codes)
		}
		return column.Of(own(w, codes), values)
	}, f.around(), Session.around(), Times.around(), bySession)
}

// SessionAttributes gives the attribute behind each of a session's standard fields.
var SessionAttributes = map[string]string{"source": "utm_source", "medium": "utm_medium", "campaign": "utm_campaign", "landing_path": "path"}

// OfSession returns one of the fields in SessionAttributes, as text.
func (l Links) OfSession(name string) Field {
	return l.OfSessionThrough(name, func(_ string, f Field) Field { return f }).called("session." + name + "(" + l.among.name + ")")
}

// OfSessionThrough is OfSession from what read makes of each field that it needs, which it is given with its name.
func (l Links) OfSessionThrough(name string, read func(string, Field) Field) Field {
	return ofSession(name, read, l.Earliest)
}

func ofSession(name string, read func(string, Field) Field, earliest func(Field) Field) Field {
	key := SessionAttributes[name]
	f := earliest(Map("text", read("attributes."+key, topMember("attributes", key)), Text))
	if name == "source" {
		f = either(f, earliest(Map("host", read("referrer", plain["referrer"]), hostOf)))
	}
	return f
}

// hostOf returns a referrer's host, without www.
func hostOf(referrer string) string {
	if !strings.Contains(referrer, "://") {
		referrer = "//" + referrer
	}
	scheme, rest, _ := strings.Cut(referrer, "//")
	authority, _, _ := strings.Cut(rest, "/")
	address, err := url.Parse(scheme + "//" + authority)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(strings.ToLower(address.Hostname()), "www.")
}
