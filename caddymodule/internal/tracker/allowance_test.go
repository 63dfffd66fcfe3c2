package tracker

import (
	"testing"
	"testing/synctest"
	"time"
)

// spendOnChecks makes checks while the allowance covers them, and counts them.
func spendOnChecks(a *allowance) (checks int) {
	for a.coversACheck() {
		for range a.checkCost {
			a.spend()
		}
		checks++
	}
	return checks
}

func TestTheAllowanceRefillsSteadily(t *testing.T) {
	for _, tt := range []struct {
		name       string
		checkCost  int64
		wantPerDay int
	}{
		{"a large site has ten checks", 1000, 10},
		{"a small site has 2,000 requests", 25, 80},
	} {
		synctest.Test(t, func(t *testing.T) {
			var a allowance
			a.resize(tt.checkCost, 10)
			if got := spendOnChecks(&a); got != tt.wantPerDay {
				t.Errorf("%s: %d checks at first, want %d", tt.name, got, tt.wantPerDay)
			}

			time.Sleep(12 * time.Hour)
			if got := spendOnChecks(&a); got != tt.wantPerDay/2 {
				t.Errorf("%s: %d checks after half a day, want %d", tt.name, got, tt.wantPerDay/2)
			}

			time.Sleep(7 * 24 * time.Hour)
			if got := spendOnChecks(&a); got != tt.wantPerDay {
				t.Errorf("%s: %d checks after an idle week, want %d", tt.name, got, tt.wantPerDay)
			}
		})
	}
}
