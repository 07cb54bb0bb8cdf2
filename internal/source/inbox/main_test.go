package inbox

import (
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestMain(m *testing.M) { testkit.MainWithoutLeaks(m) }
