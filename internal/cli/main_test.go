package cli

import (
	"testing"

	"peerlens/internal/apptest"
)

func TestMain(m *testing.M) { apptest.Main(m) }
