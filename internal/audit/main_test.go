package audit

import (
	"testing"

	"peerlens/internal/store/postgrestest"
)

func TestMain(m *testing.M) { postgrestest.OnBoth(m) }
