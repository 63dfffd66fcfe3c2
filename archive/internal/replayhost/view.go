package replayhost

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
)

// A View is the dates at which a reader sees the archive.
type View struct {
	// Asked is the timestamp that the reader asked for. Links lead to the captures
	// nearest to it, so the reader does not drift towards pages that seldom change.
	Asked string
	// Captured is when the page on show was captured, which decides its embeds.
	Captured time.Time
	// NoScripts keeps archived scripts from running.
	NoScripts bool
}

// One of these digits goes before Asked in a token. It also protects leading zeros.
const (
	withScripts    = "1"
	withoutScripts = "2"
)

// Token returns the view as two numbers in base 36, joined by a hyphen.
func (v View) Token() string {
	mark := withScripts
	if v.NoScripts {
		mark = withoutScripts
	}
	asked, _ := new(big.Int).SetString(mark+v.Asked, 10) // a timestamp has only digits
	captured := max(0, v.Captured.UnixMicro())
	return asked.Text(36) + "-" + strconv.FormatInt(captured, 36)
}

// When returns the period that Asked names.
func (v View) When() timestamp.Period {
	period, _ := timestamp.Parse(v.Asked) // checked when the view was made
	return period
}

// ParseToken is the inverse of Token.
func ParseToken(token string) (view View, ok bool) {
	askedText, capturedText, _ := strings.Cut(token, "-")
	asked, isNumber := new(big.Int).SetString(askedText, 36)
	captured, err := strconv.ParseInt(capturedText, 36, 64)
	if !isNumber || err != nil {
		return View{}, false
	}
	digits := asked.String()
	view = View{Asked: digits[1:], Captured: time.UnixMicro(captured).UTC(), NoScripts: digits[:1] == withoutScripts}
	if _, err := timestamp.Parse(view.Asked); err != nil {
		return View{}, false
	}
	return view, view.Token() == token
}
