package bulk

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRegionComesFromTheEndpoint(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]string{
		"s3.eu-west-1.amazonaws.com":                               "eu-west-1",
		"S3.EU-Central-1.amazonaws.com:443":                        "eu-central-1",
		"s3-ap-southeast-2.amazonaws.com":                          "ap-southeast-2",
		"s3.dualstack.sa-east-1.amazonaws.com":                     "sa-east-1",
		"s3-fips.us-gov-west-1.amazonaws.com":                      "us-gov-west-1",
		"s3.cn-north-1.amazonaws.com.cn":                           "cn-north-1",
		"s3.us-west-004.backblazeb2.com":                           "us-west-004",
		"s3.eu-central-2.wasabisys.com":                            "eu-central-2",
		"s3.fr-par.scw.cloud":                                      "fr-par",
		"s3.gra.io.cloud.ovh.net":                                  "gra",
		"acme.compat.objectstorage.eu-frankfurt-1.oraclecloud.com": "eu-frankfurt-1",
		"s3.amazonaws.com":                                         "us-east-1",
		"s3.wasabisys.com":                                         "us-east-1",
		"s3.internal.example.com":                                  "us-east-1",
		"127.0.0.1:9000":                                           "us-east-1",
	} {
		endpoint, err := url.Parse("https://" + host)
		require.NoError(t, err)
		assert.Equal(t, want, regionOf(endpoint), host)
	}
}

func TestAWrongRegionIsNamed(t *testing.T) {
	t.Parallel()
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>`)
	}))
	defer bucket.Close()
	s := &Service{transport: bucket.Client().Transport.(*http.Transport)}
	err := s.tryBucket(t.Context(), Destination{Location: Location{Endpoint: bucket.URL, Region: "us-east-1", Bucket: "events"}}, AccessKey{"id", "secret"})
	require.ErrorContains(t, err, "its region is eu-west-1")
}
