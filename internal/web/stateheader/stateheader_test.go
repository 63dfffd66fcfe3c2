package stateheader

import (
	"net/http"
	"testing"
	"time"
)

func TestAGapExcludesItsEnds(t *testing.T) {
	header := http.Header{}
	SetGaps(header, []Gap{{time.Unix(100, 0), time.Unix(160, 0)}, {time.Unix(500, 0), time.Unix(520, 0)}})
	if got, want := header.Get("Sheaf-Gaps"), "100-160, 500-520"; got != want {
		t.Errorf("the header is %q, want %q", got, want)
	}
	for seconds, want := range map[int64]bool{100: false, 101: true, 159: true, 160: false, 510: true, 600: false} {
		if got := InGap(header, time.Unix(seconds, 0)); got != want {
			t.Errorf("InGap(%d) = %t, want %t", seconds, got, want)
		}
	}
}
