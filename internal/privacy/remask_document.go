package privacy

import "github.com/valyala/fastjson"

// document returns a stored JSON object after the rules, or "" if nothing is left or it cannot be read.
func (r *Remasker) document(text string, at storedPlace) string {
	if text == "" || !at.ruled() {
		return text
	}
	kept := r.admit(&at)
	if text, readable := r.rewriteJSON(text, &at); kept && readable && text != "{}" {
		return text
	}
	return ""
}

// ruled reports whether a rule speaks of this place or of something inside it.
func (at *storedPlace) ruled() bool {
	return at.now.mask != nil || at.now.dropped || at.now.rejectedBy > 0 || at.now.guardsBelow()
}

// rewriteJSON applies the rules to a JSON text, which is written anew only if something in it changes.
func (r *Remasker) rewriteJSON(text string, at *storedPlace) (rewritten string, keep bool) {
	parser := parsers.Get()
	defer parsers.Put(parser)
	v, err := parser.Parse(text)
	if err != nil {
		return "", false
	}
	edits := r.capture.edits
	out, keep := r.appendValue(make([]byte, 0, len(text)), v, at)
	if r.capture.edits == edits {
		return text, keep
	}
	return string(out), keep
}

// appendValue appends v after the rules, and reports whether it is to stay.
func (r *Remasker) appendValue(dst []byte, v *fastjson.Value, at *storedPlace) ([]byte, bool) {
	switch v.Type() {
	case fastjson.TypeObject:
		dst = append(dst, '{')
		v.GetObject().Visit(func(key []byte, v *fastjson.Value) {
			inner := at.enter(view(key))
			if v.Type() == fastjson.TypeNull {
				inner.now.rejectedBy = 0
			}
			admitted := r.admit(&inner)
			// A value that is dropped is walked all the same, since a field inside it may reject the event.
			longer, keep := r.appendValue(append(appendString(dst, view(key)), ':'), v, &inner)
			dst = r.settle(dst, longer, admitted && keep)
		})
		return closeWith(dst, '}'), true
	case fastjson.TypeArray:
		dst = append(dst, '[')
		for _, item := range v.GetArray() {
			longer, keep := r.appendValue(dst, item, at)
			dst = r.settle(dst, longer, keep)
		}
		return closeWith(dst, ']'), true
	case fastjson.TypeNull:
		return append(dst, "null"...), true
	case fastjson.TypeString:
		s, keep := r.rewriteString(view(v.GetStringBytes()), at)
		return appendString(dst, s), keep
	}
	longer := v.MarshalTo(dst)
	spelling := string(longer[len(dst):])
	if hidden := r.hideCounted(spelling, at); hidden != spelling {
		return appendString(dst, hidden), true
	}
	return longer, true
}

// rewriteString treats JSON that is held in a string as Capture.writeString does.
func (r *Remasker) rewriteString(s string, at *storedPlace) (string, bool) {
	if at.now.guardsBelow() && holdsJSON(s) {
		return r.rewriteJSON(s, at)
	}
	return r.hideCounted(s, at), true
}

func (r *Remasker) hideCounted(s string, at *storedPlace) string {
	hidden := r.hide(s, at)
	if hidden != s {
		r.capture.edits++
	}
	return hidden
}

// settle ends a member or an item, or takes it back.
func (r *Remasker) settle(without, with []byte, keep bool) []byte {
	if keep {
		return append(with, ',')
	}
	r.capture.edits++
	return without
}

func closeWith(dst []byte, closer byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closer)
}
