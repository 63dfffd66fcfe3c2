package inventory

import "time"

const (
	// A volatile entry is stamped when its file or lastmod changes, and otherwise
	// at this interval.
	volatileInterval = 24 * time.Hour
	// Bytes that stay the same for this many seconds hold no clock with minutes.
	calmAfter = 61
	// So many changes in a row, each at the next look, are taken for such a clock.
	restlessAfter = 3
)

// volatility tells an answer that changes by itself from one that is edited.
type volatility struct {
	Volatile bool
	// Since is when the bytes were first seen, in Unix seconds.
	Since int64
	// Churn counts the changes since the bytes last stayed the same.
	Churn uint8
}

// weigh brings e's volatility, which is still that of known, up to date.
// differedAgain says that a second request gave yet other bytes.
func (e *Entry) weigh(known Entry, now time.Time, differedAgain bool) {
	lasted := now.Unix()-known.Since >= calmAfter
	switch {
	case !known.live():
		e.volatility = volatility{Volatile: differedAgain, Since: now.Unix()}
	case e.SHA256 == known.SHA256:
		if lasted {
			e.Volatile, e.Churn = false, 0
		}
	case e.FileSHA256 != known.FileSHA256:
		e.Volatile, e.Since = differedAgain || e.Churn == restlessAfter, now.Unix()
	default:
		if lasted {
			e.Churn = min(e.Churn+1, restlessAfter)
		}
		e.Volatile, e.Since = e.Volatile || differedAgain || e.Churn == restlessAfter, now.Unix()
	}
}
