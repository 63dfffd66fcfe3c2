package browse

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// users are those who may log in.
type users struct {
	hashes map[string][]byte
	// decoy is checked for an unknown name, which then takes as long as a known one.
	decoy []byte
	// edition differs each time that the file is read.
	edition string

	// checking lets guesses take no more than one core.
	checking sync.Mutex
	// known has a keyed hash of each right password, since bcrypt is slow on purpose.
	known sync.Map
}

func loadUsers(file string) (*users, error) {
	in, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	u, lines := &users{hashes: map[string][]byte{}, edition: rand.Text()}, charsets.Lines(in)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		name, hash, _ := strings.Cut(line, ":")
		name, u.decoy = strings.TrimSpace(name), []byte(strings.TrimSpace(hash))
		if _, err := bcrypt.Cost(u.decoy); err != nil || name == "" {
			return nil, fmt.Errorf("%s:%d: the line is not NAME:HASH with a bcrypt hash; sheaf hash-password makes one, as does htpasswd -B", file, number)
		}
		u.hashes[name] = u.decoy
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	} else if len(u.hashes) == 0 {
		return nil, fmt.Errorf("%s names no user; write a line NAME:HASH, with a hash from sheaf hash-password", file)
	}
	return u, nil
}

func (h *Handler) sign(parts ...string) string {
	mac := hmac.New(sha256.New, h.secret)
	fmt.Fprintf(mac, "%q", parts)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (v *visit) requireLogin() error {
	u, err := v.users.current()
	if err != nil {
		return v.unavailable(err)
	} else if u == nil {
		return nil
	}
	if name, password, given := v.r.BasicAuth(); given && u.admit(name, password, v.sign("login", name, password)) {
		return nil
	}
	v.w.Header().Set("WWW-Authenticate", `Basic realm="Web archive", charset="UTF-8"`)
	return refusal{http.StatusUnauthorized, "This archive is open only to its approved users. Load the page again to log in."}
}

func (u *users) admit(name, password, signature string) bool {
	if _, known := u.known.Load(signature); known {
		return true
	}
	hash, exists := u.hashes[name]
	if !exists {
		hash = u.decoy
	}
	u.checking.Lock()
	defer u.checking.Unlock()
	if bcrypt.CompareHashAndPassword(hash, []byte(password)) != nil || !exists {
		return false
	}
	u.known.Store(signature, true)
	return true
}

// pass returns the secret in the URLs of framed content. A sandbox sends no login
// with its fonts and fetches, and needs CORS, which without a secret would open
// the archive to every website. A change of the users ends all passes.
func (v *visit) pass(at time.Time) string {
	var edition string
	if u, _ := v.users.current(); u != nil {
		edition = u.edition
	}
	return v.sign("pass", at.Truncate(passPeriod).UTC().String(), edition)
}

func (v *visit) checkPass(given string) error {
	if _, err := v.users.current(); err != nil {
		return v.unavailable(err)
	}
	for _, at := range []time.Time{time.Now(), time.Now().Add(-passPeriod)} {
		if hmac.Equal([]byte(given), []byte(v.pass(at))) {
			return nil
		}
	}
	return refusal{http.StatusForbidden, "This view of the archive has expired. Load the page again."}
}
