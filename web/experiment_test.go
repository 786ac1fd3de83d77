package web_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
)

// sendTrial has 200 people see each variant an hour ago, of whom 20 buy in the old and 60 in the other.
func sendTrial(n apptest.Tenant) {
	var events []object
	at := time.Now().Add(-time.Hour)
	for i := range 400 {
		who := object{"actor_id": fmt.Sprint("u", i)}
		events = append(events, apptest.Event("experiment.exposed", at, who, object{"attributes": object{"experiment": "checkout", "variant": []string{"old", "=<b>new"}[i%2]}}))
		if i < 40 || i < 120 && i%2 == 1 {
			events = append(events, apptest.Event("booking_funnel.purchase.completed", at, who))
		}
	}
	n.Send(events...)
}

func TestBrowserSavesAnExperimentAndReadsIt(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	n := apptest.Shared(t).Tenant(t, "professional")
	sendTrial(n)
	b := openBrowser(t, n, auth.RoleAnalyst)
	b.follow(`.nav a[href$="/experiments"]`)
	b.check("experiments-empty")
	b.follow(`main a[href$="/experiments/new"]`)
	b.do(chromedp.SendKeys(chromedp.CSS("#field-name"), "One-page checkout"), chromedp.SendKeys(chromedp.CSS("#field-is"), "checkout"),
		chromedp.SendKeys(chromedp.CSS("#field-control"), "old"), chromedp.SetValue(chromedp.CSS("#field-guardrail0"), `{"metric":"conversions"}`),
		chromedp.SetValue(chromedp.CSS("#field-from"), time.Now().AddDate(0, 0, -2).Format("2006-01-02T15:04")))
	b.check("experiment-form")
	b.follow("main button.primary")
	assert.Contains(t, b.text("main"), "“=<b>new” is better than the control, and no guardrail shows harm.")
	assert.Contains(t, b.text("main"), "old Control 200 10.0% =<b>new Better 200 30.0% +20.0")
	b.check("experiment")
	b.requireFits(375)
}

func TestAnExperimentsFormKeepsWhatTheAPISet(t *testing.T) {
	t.Parallel()
	n := apptest.Shared(t).Tenant(t, "professional")
	sendTrial(n)
	saved := n.Call("POST", "/experiments", `{"name":"Checkout","from":"2020-01-01T10:00:30Z","variant":"attributes.variant","control":"old",
		"exposure":{"event_name":"experiment.exposed","filters":[{"field":"attributes.experiment","op":"in","value":["checkout",12345678901234567890]}]},
		"goal":{"event_type":"conversion","lower_is_better":true}}`).JSON(201)
	path := "/experiments/" + saved["id"].(string)
	analyst, home := signIn(t, n, auth.RoleAnalyst), "/projects/"+n.ProjectID+path
	assert.Contains(t, analyst.get(home).text(), "The control does better than every other variant.")
	assert.Contains(t, analyst.get(home+"?intervals=fixed").text(), "hold only if you look once")
	assert.Contains(t, analyst.get(home+"?download=experiment").body, "'=<b>new,200,60,0.3,0.2,")

	p := analyst.get(home + "/settings")
	form := p.fill(t, home+"/settings", "name", "Checkout", "variant", "attributes.variant", "control", "old",
		"from", deliveryFind(t, p, `value="([^"]*)"[^>]* name="from"`), "filter", deliveryFind(t, p, `name="filter" value="([^"]*)"`),
		"exposure", deliveryFind(t, p, `(?s)name="exposure".*?value="([^"]*)"`), "goal", deliveryFind(t, p, `(?s)name="goal".*?value="([^"]*)" selected`))
	analyst.post(home+"/settings", form)
	assert.Equal(t, saved, n.Call("GET", path, nil).JSON(200))
	assert.Contains(t, string(n.Call("GET", path, nil).Body), "12345678901234567890")

	form.Set("effect", "2,5 %")
	form.Set("split", "old: 90 %\r\n\r\n=<b>new\t10")
	assert.Contains(t, analyst.post(home+"/settings", form).text(), "Sample-ratio mismatch")
	assert.Equal(t, 0.025, n.Call("GET", path, nil).JSON(200)["min_effect"])
	form.Set("control", "Old")
	assert.Equal(t, http.StatusBadRequest, analyst.post(home+"/settings", form).status)
	form.Del("split")
	assert.Contains(t, analyst.post(home+"/settings", form).text(), "Nobody has seen the control, “Old”")

	form.Set("field", "attributes.experiment")
	assert.Contains(t, analyst.post(home+"/settings", form).text(), "The filter needs a value")
	form.Set("is", "typo")
	assert.Contains(t, analyst.post(home+"/settings", form).text(), "is typo, with a value of attributes.variant.")
	form.Del("field")
	form.Del("is")
	form.Set("name", "Checkout again")
	analyst.post(home+"/settings", form)

	analyst.post(home+"/end", nil)
	n.Send(apptest.Event("experiment.exposed", time.Now(), object{"actor_id": "late", "attributes": object{"experiment": "checkout", "variant": "third"}}))
	assert.Len(t, n.Call("GET", path+"/results", nil).JSON(200)["variants"], 3)
	assert.Contains(t, n.Call("PUT", path, object{"name": "Moving", "exposure": saved["exposure"], "variant": "sort", "control": "a", "goal": saved["goal"]}).JSON(400)["detail"], "needs from")
}
