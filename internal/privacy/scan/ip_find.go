package scan

import (
	"net/netip"
	"strings"
)

func (sc *Scanner) findIPv4(s string) {
	if strings.Count(s, ".") < 3 {
		return
	}
	for i := 0; i < len(s); i++ {
		if !isDigit(s[i]) {
			continue
		}
		start, dots := i, 0
		for ; isDigit(at(s, i)) || at(s, i) == '.' && isDigit(at(s, i+1)); i++ {
			if s[i] == '.' {
				dots++
			}
		}
		if dots != 3 {
			continue
		}
		// A browser's version, such as 120.0.0.0, would be a whole network and nobody's address.
		version := at(s, start-1)|0x20 == 'v' || strings.HasSuffix(s[start:i], ".0.0") || versionCues.precede(s, start)
		if _, err := netip.ParseAddr(s[start:i]); err == nil && !version {
			sc.add(start, i, IP)
		}
	}
}

func (sc *Scanner) findIPv6(s string) {
	if !strings.Contains(s, "::") && strings.Count(s, ":") < 7 {
		return
	}
	for i := 0; i < len(s); i++ {
		start := i
		for isHex(at(s, i)) || at(s, i) == ':' || at(s, i) == '.' && isDigit(at(s, i+1)) {
			i++
		}
		if isLetter(at(s, start-1)) { // the run began inside a label, as in "source:2001:db8::1"
			start += strings.IndexByte(s[start:i], ':') + 1
		}
		text := s[start:i]
		if !strings.HasSuffix(text, "::") {
			text = strings.TrimSuffix(text, ":")
		}
		// Shorter runs, and those without a digit, are code such as a::b or cafe::add.
		if len(text) < len("fe80::1") || isLetter(at(s, i)) || !strings.ContainsAny(text, "0123456789") {
			continue
		}
		if isIPv6(text) || isIPv6(text[:max(0, strings.LastIndexByte(text, ':'))]) { // it may end in a port
			sc.add(start, start+len(text), IP)
		}
	}
}

func isIPv6(s string) bool {
	addr, err := netip.ParseAddr(s)
	return err == nil && addr.Is6()
}
