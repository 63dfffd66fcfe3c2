package docroot

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// NamesVersion changes with the built-in exclusions, so that lists which were
// made under earlier ones are gone through again.
const NamesVersion = 2

// These are the lower-case names that lie in web roots by accident. A server may
// hand them out to whoever guesses them, but a list must not.

// kindOfName is for files, folders and pages alike.
func kindOfName(name string) Reason {
	switch {
	case strings.HasPrefix(name, ".") && name != ".well-known":
		return dotfile
	case strings.HasSuffix(name, "~"), strings.HasPrefix(name, "~$"), strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#"), name == "desktop.ini":
		return leftover
	}
	switch extension := path.Ext(name); extension {
	case ".gz", ".bz2", ".xz", ".zst", ".br", ".zip", ".7z":
		if kind := kindOfName(strings.TrimSuffix(name, extension)); kind != Script {
			return kind
		}
		return leftover // nothing runs it
	case ".bak", ".backup", ".old", ".orig", ".rej", ".save", ".swp", ".swo", ".tmp":
		return leftover
	case ".key", ".pem", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".env", ".htpasswd":
		return secret
	case ".sql", ".dump", ".db", ".db-wal", ".db-shm", ".db-journal", ".sqlite", ".sqlite3", ".mdb", ".accdb":
		return database
	case ".php", ".php3", ".php4", ".php5", ".php7", ".php8", ".phtml", ".phar", ".inc", ".cgi", ".fcgi", ".asp", ".aspx", ".jsp", ".cfm":
		return Script
	}
	switch name {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "htpasswd", "caddyfile", "web.config":
		return secret
	case "wp-personal-data-exports":
		return personalData
	case "cgi-bin":
		return Script
	}
	return ""
}

var (
	// Also as rotated and compressed: error.log.1, access_log-20260101.gz.
	logName = regexp.MustCompile(`(?:\.log|(?:error|access|debug)[_-]?log)(?:[._-][\d._-]*\d)?(?:\.txt)?(?:\.(?:gz|bz2|xz|zst|zip))?$`)

	archiveName  = regexp.MustCompile(`\.(?:zip|tar|tgz|gz|bz2|xz|zst|7z|rar)(?:\.crypt)?$`)
	backupWord   = regexp.MustCompile(`(?:^|[^a-z])(?:back-?ups?|backwpup|bak|bkp|(?:db|sql|mysql|pg)?dumps?|db|database|public_html|htdocs|wwwroot)(?:[^a-z]|$)`)
	backupFormat = regexp.MustCompile(`\.(?:wpress|daf|jpa|jps|wpstg)$`)
	backupFolder = regexp.MustCompile(`(?:^|/)(?:updraft|ai1wm-backups|backups-dup-(?:lite|pro)|wp-snapshots|wpvividbackups)/`)

	// A name that says "copy" after its extension: site.css.bak2, index.html_old, a.js.20260101.
	copyMark = regexp.MustCompile(`\.[a-z]+[._ -](?:(?:bak|bkp|backup|old|orig|original|save|copy)[\d._-]*|20\d{6})$`)
	// What follows these extensions only keeps the server from running or hiding the file.
	maskedExtension = regexp.MustCompile(`\.(?:phps$|(?:php\d?|phtml|aspx?|jsp|cfm|env|sql|sqlite3?|htaccess|htpasswd)(?:[._ -].*|\d+)$)`)
	configuration   = regexp.MustCompile(`^(?:wp-config.*|localsettings\..*|ht(?:access|passwd).*|caddyfile.*|web\.config.*|php\.ini.*|(?:nginx|httpd|apache2?|wp-cli|my)\.(?:conf|cnf|yml).*|` +
		`(?:docker-)?compose(?:\.\w+)?\.ya?ml|(?:database|parameters)\.ya?ml|(?:secrets?|credentials|auth|sftp-config)\.(?:json|ya?ml|toml|ini))$`)
)

// A browser shows or uses these, whatever the rest of their name says.
var webExtensions = []string{".html", ".htm", ".css", ".js", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".avif", ".woff2", ".pdf", ".mp4"}

// kindOfFile takes a whole path.
func kindOfFile(file string) Reason {
	name := path.Base(file)
	switch {
	case slices.Contains(webExtensions, path.Ext(name)):
		return ""
	case logName.MatchString(name):
		return logFile
	case backupFormat.MatchString(name), backupFolder.MatchString(file), archiveName.MatchString(name) && backupWord.MatchString(file):
		return backup
	case maskedExtension.MatchString(name), configuration.MatchString(name):
		return codeCopy
	case copyMark.MatchString(name):
		return leftover
	}
	return ""
}

// NamedLikeASecret returns what a file's name says that it is, if that is
// something whose loss would do harm, and otherwise "". No glob changes that.
func NamedLikeASecret(file string) Reason {
	file = strings.ToLower(file)
	for name := range strings.SplitSeq(file, "/") {
		if kind := kindOfName(name); kind == secret || kind == personalData {
			return kind
		}
		if name == ".env" || name == ".htpasswd" || name == ".git" || name == ".ssh" {
			return secret
		}
	}
	if kind := kindOfFile(file); kind == backup || kind == codeCopy {
		return kind
	}
	return ""
}
