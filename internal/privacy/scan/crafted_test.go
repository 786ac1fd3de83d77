package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"peerlens/internal/privacy/scan"
)

// crafted are units that, repeated, make each finder do the most that it can.
var crafted = map[string]string{
	"digits": "1 ", "wide": "0 - ", "brackets": "(1) ", "dotted": "1.1.1.1 ", "colons": "1111::: ", "ats": "a@b.cc ",
	"labels": "a.", "pairs": "a=", "camel": "aBcDeFgHiJ=", "quoted": `"a":`, "escapes": "%31 ", "han": "电1 ",
}

// The bytes a second must be the same at both sizes.
func BenchmarkFindCrafted(b *testing.B) {
	for name, unit := range crafted {
		for _, size := range []int{4 << 10, 32 << 10} {
			text := "a@" + strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				var scanner scan.Scanner
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					scanner.Find(text, scan.NoHint)
				}
			})
		}
	}
}

func BenchmarkFindTypical(b *testing.B) {
	var scanner scan.Scanner
	for b.Loop() {
		for _, text := range []string{"hotels in rome", "2026-12-01 10:00", "call +1 (415) 555-2671", "/search?city=rome&nights=3", "order 1234567890"} {
			scanner.Find(text, scan.NoHint)
		}
	}
}
