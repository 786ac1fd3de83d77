package web_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
)

func TestTourBuilderFollowsProposalsAndDrifts(t *testing.T) {
	t.Parallel()
	s := apptest.Shared(t)
	n, other := s.Tenant(t, "professional"), s.Tenant(t, "professional")
	analyst, at := signIn(t, n, auth.RoleAnalyst), "/projects/"+n.ProjectID+"/tours"
	other.Send(apptest.Event("tour.proposal.published", time.Now(), object{"attributes": object{"proposal_id": "theirs"}}))
	assert.Contains(t, analyst.get(at).text(), "No tour builder events in this range")

	random, reached := rand.New(rand.NewPCG(3, 3)), [4]int{}
	var events []object
	add := func(name string, days int, supplier any, attributes object) {
		events = append(events, apptest.Event("tour."+name, time.Now().Add(-time.Duration(days)*24*time.Hour-time.Minute), object{
			"actor_id": fmt.Sprint("person-", random.IntN(5)), "context": object{"supplier_id": supplier}, "attributes": attributes,
		}))
	}
	for i := range 120 {
		published, furthest := false, 0
		for stage, name := range []string{"published", "shared", "viewed", "accepted_for_conversion"} {
			for random.Float64() < []float64{0.7, 0.5, 0.4, 0.2}[stage] {
				days := random.IntN(39)
				if days >= 28 { // none is near the range's start, which moves at midnight
					days += 2
				}
				if add("proposal."+name, days, nil, object{"proposal_id": fmt.Sprint("p", i)}); days < 30 {
					published, furthest = published || stage == 0, stage
				}
			}
		}
		for stage := 0; published && stage <= furthest; stage++ {
			reached[stage]++
		}
	}
	add("proposal.published", 1, nil, nil)
	for id, days := range map[string]int{"open": 2, "quick": 3, "slow": 4, "old": 35} {
		if add("drift.detected", days, "tourloom", object{"drift_id": id}); id != "open" {
			add("drift.resolved", 1, "tourloom", object{"drift_id": id, "duration_seconds": days * 60})
		}
	}
	add("drift.detected", 1, "<i>nameless</i>", nil)
	add("composition.created", 1, nil, nil)
	add("composition.rule_violation_detected", 1, nil, object{"rule": "transfer_too_short"})
	add("booking_transaction.started", 1, nil, nil)
	add("booking_transaction.started", 1, nil, nil)
	add("booking_transaction.compensation_triggered", 1, "tourloom", nil)
	n.Send(events...)

	assert.Regexp(t, fmt.Sprintf(`published,%d\s+shared,%d\s+viewed,%d\s+accepted,%d\s`, reached[0], reached[1], reached[2], reached[3]),
		analyst.get(at+"?download=proposal-funnel").body)
	text := analyst.get(at).text()
	assert.Contains(t, text, fmt.Sprintf("Accepted %d %.1f%%", reached[3], 100*float64(reached[3])/float64(reached[0])))
	assert.Contains(t, text, "tourloom 3 3 1 4 min <i>nameless</i> 1 0 Not measured Not measured")
	assert.Contains(t, text, "Compensations 1 50.0 for every 100 transactions")
	assert.Contains(t, analyst.get(at+"?download=drift-by-supplier").body, "tourloom,3,3,1,240")

	token := n.Staff("POST", "/tokens", `{"filters":[{"field":"supplier_id","op":"eq","value":"tourloom"}]}`).JSON(201)["token"].(string)
	embedded := newVisitor(t, s).get("/embed/tours?token=" + token).text()
	assert.Contains(t, embedded, "tourloom 3 3 1 4 min")
	assert.NotContains(t, embedded, "nameless")

	t.Run("in a browser", func(t *testing.T) {
		maintest.Slow(t)
		b := openBrowser(t, n, auth.RoleAdmin)
		b.follow(`.nav a[href="` + at + `"]`)
		b.check("tours")
	})

	classify := func(version, class string) {
		n.Call("PUT", "/schemas/tour.proposal.viewed/"+version, `{"properties":{"attributes":{"properties":{"proposal_id":{"x-privacy-class":"`+class+`"}}}}}`).Expect(200)
	}
	classify("2", "quasi_identifier")
	assert.Contains(t, analyst.get(at).text(), "Accepted Hidden")
	classify("3", "pii_indirect")
	text = analyst.get(at).text()
	assert.Contains(t, text, "which no question may read")
	assert.Contains(t, text, "tourloom 3 3 1")
}
