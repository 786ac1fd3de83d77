package reports

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTurns(t *testing.T) {
	t.Parallel()
	// A watch is its tenant's letter and a number, with * for a digest. One in slow ends only when nothing else can.
	for name, c := range map[string]struct{ due, slow, want string }{
		"tenants alternate":                   {"a1 a2 a3 b1 b2 c1", "", "a1 b1 c1 a2 b2 a3"},
		"a heavy alert holds up only its own": {"a1 a2 b1 b2 b3 c1*", "a1", "a1 b1 b2 b3 c1* a2"},
		"digests give way to alerts":          {"a1* b1* c1 c2 d1", "", "c1 d1 c2 a1* b1*"},
		"digests leave room for alerts":       {"a1* b1* c1 c2 c3", "a1*", "c1 a1* c2 c3 b1*"},
	} {
		queue, order := turns{last: map[string]int{}}, []string{}
		for id := range strings.FieldsSeq(c.due) {
			queue.waiting = append(queue.waiting, dueWatch{id, id[:1], strings.HasSuffix(id, "*")})
		}
		for len(queue.waiting) > 0 {
			for w, ok := queue.take(); ok; w, ok = queue.take() {
				order = append(order, w.ID)
			}
			first := queue.running[0]
			if first.ID == c.slow {
				first = queue.running[len(queue.running)-1]
			}
			queue.end(first)
		}
		assert.Equal(t, c.want, strings.Join(order, " "), name)
	}
}
