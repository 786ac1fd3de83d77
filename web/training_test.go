package web_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
)

const trainingPath = "/staff/training-sets"

// trainingPlatform makes ten tenants that have opted in, each with a search on the day that it returns.
func trainingPlatform(t *testing.T, s *apptest.Server) (tenants []apptest.Tenant, day string) {
	at := time.Now().UTC().AddDate(0, 0, -3)
	for range 10 {
		n := s.Tenant(t, "free")
		s.Call(t, http.MethodPatch, "/v1/tenant", n.AdminKey, `{"ml_training":true}`).Expect(http.StatusOK)
		n.Post(apptest.Event("search.query.executed", at)).Expect(http.StatusAccepted)
		tenants = append(tenants, n)
	}
	s.Drain(t)
	return tenants, at.Format(time.DateOnly)
}

func TestTrainingSetsPage(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t)
	tenants, day := trainingPlatform(t, s)
	ml := signInStaff(t, s, auth.RoleML)
	assert.Contains(t, ml.get("/").text(), "No training sets")

	form := url.Values{"name": {"<b>Ranking"}, "first": {day}, "last": {day}, "fields": {"attributes.nights,\r\n next_query \r\n"}}
	refused := ml.post(trainingPath, form)
	assert.Equal(t, http.StatusBadRequest, refused.status)
	assert.Contains(t, refused.text(), "Field 2 is")
	assert.Contains(t, refused.body, "&lt;b&gt;Ranking")
	form.Set("fields", "attributes.nights")
	made := ml.post(trainingPath, form)
	assert.Contains(t, made.text(), day+" to "+day+" (UTC) First count 10 searches from 10 tenants, on 1 of those days")

	path := regexp.MustCompile(trainingPath + `/set_\w+`).FindString(made.body)
	require.True(t, strings.HasSuffix(ml.get(path+"/file").body, "PAR1"))
	assert.Contains(t, signIn(t, tenants[0], auth.RoleOwner).get("/audit").text(), "The platform (staff) training_set.download")

	s.Call(t, http.MethodPatch, "/v1/tenant", tenants[0].AdminKey, `{"ml_training":false}`).Expect(http.StatusOK)
	assert.Contains(t, ml.get(path+"/file").text(), "No day of the range has searches from 10 tenants")
	assert.Contains(t, ml.post(path+"/delete", nil).text(), "No training sets")
}

func TestBrowserMakesATrainingSet(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := apptest.Start(t)
	trainingPlatform(t, s)
	b := openStaffBrowser(t, s, auth.RoleML)
	b.check("staff-training-empty")
	b.loginSubmit("name", "<script>"+strings.Repeat("w", 60), "fields", "attributes.nights")
	assert.Contains(t, b.text("main"), "10 searches from 10 tenants")
	b.check("staff-training")
}
