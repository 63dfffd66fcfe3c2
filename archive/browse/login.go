package browse

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"

	"golang.org/x/crypto/bcrypt"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// users are those who may log in.
type users struct {
	hashes map[string][]byte
	// decoy is checked for an unknown name, which then takes as long as a known one.
	decoy []byte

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
	u, lines := &users{hashes: map[string][]byte{}}, charsets.Lines(in)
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

func (l *login) sign(parts ...string) string {
	mac := hmac.New(sha256.New, l.secret)
	fmt.Fprintf(mac, "%q", parts)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// A login is who has made one request.
type login struct {
	w http.ResponseWriter
	r *http.Request
	// users is nil if the archive has no logins.
	users *users
	// secret keys the memory of right passwords.
	secret []byte
	// user is set once a password or a cookie has been accepted.
	user string
}

func (l *login) hasPassword() bool {
	name, password, given := l.r.BasicAuth()
	if !given || !l.users.admit(name, password, l.sign("login", name, password)) {
		return false
	}
	l.user = name
	return true
}

func (l *login) requireLogin() error {
	if l.users == nil || l.hasPassword() {
		return nil
	}
	l.w.Header().Set("WWW-Authenticate", `Basic realm="Web archive", charset="UTF-8"`)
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
