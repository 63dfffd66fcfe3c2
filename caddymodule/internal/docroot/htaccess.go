package docroot

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// Applications protect their folders with this file, which only Apache obeys.
// Under any other server it still says that a folder is not for the public.
const htaccess = ".htaccess"

const (
	maxHtaccessSize   = 1 << 20
	maxFoldersInCache = 20_000
)

// htaccessCache spares each file a read of the .htaccess in every folder above it.
type htaccessCache struct {
	mu       sync.Mutex
	byFolder map[string]htaccessVerdict
}

type htaccessVerdict struct {
	// source is that of the .htaccess, or of the folder if it has none.
	source Signature
	closes bool
}

// closes reports whether a folder's own .htaccess closes it to strangers.
func (r *Root) closes(folder string, info fs.FileInfo) bool {
	name := path.Join(folder, htaccess)
	cached, found := r.htaccess.get(folder)
	if found && cached.source == SignatureOf(info) {
		return false
	}
	file, err := os.Stat(r.OSPath(name))
	if err != nil || !file.Mode().IsRegular() {
		r.htaccess.put(folder, htaccessVerdict{source: SignatureOf(info)})
		return false
	}
	if found && cached.source == SignatureOf(file) {
		return cached.closes
	}
	text, err := r.readHtaccess(name)
	if err != nil {
		return errors.Is(err, fs.ErrPermission) // as Apache takes it
	}
	verdict := htaccessVerdict{source: SignatureOf(file), closes: deniesStrangers(text)}
	r.htaccess.put(folder, verdict)
	return verdict.closes
}

func (r *Root) readHtaccess(name string) (string, error) {
	file, err := r.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxHtaccessSize))
	return string(charsets.Decode(text, charsets.Choose(text, "", charsets.UTF8))), err
}

func (c *htaccessCache) get(folder string) (htaccessVerdict, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	verdict, found := c.byFolder[folder]
	return verdict, found
}

func (c *htaccessCache) put(folder string, verdict htaccessVerdict) {
	if verdict.source.Age() < TimeGranularity {
		return // another change might not show in its times
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byFolder == nil || len(c.byFolder) >= maxFoldersInCache {
		c.byFolder = map[string]htaccessVerdict{}
	}
	c.byFolder[folder] = verdict
}

// Patterns that match every file, in Files and in the regular expressions of other directives.
var matchesEverything = regexp.MustCompile(`^(?:~ )?["']?(?:\*|\*\.\*|\^?/?(?:\(?\.[*+]?\)?)?\$?)["']?$`)

// deniesStrangers reads the directives that hold for every GET in the folder.
func deniesStrangers(text string) bool {
	var access accessRules
	var sections []bool // for each open section, whether it covers every GET
	for line := range strings.FieldsFuncSeq(strings.ToLower(text), func(c rune) bool { return c == '\n' || c == '\r' }) {
		line = strings.TrimSpace(line)
		words := strings.Fields(strings.Trim(line, "<>"))
		switch {
		case len(words) == 0 || line[0] == '#':
		case strings.HasPrefix(line, "</"):
			sections = sections[:max(0, len(sections)-1)]
		case line[0] == '<':
			sections = append(sections, coversEveryGet(words[0], words[1:]))
		case !slices.Contains(sections, false):
			access.read(words[0], words[1:])
		}
	}
	return access.deny()
}

func coversEveryGet(section string, arguments []string) bool {
	switch section {
	case "ifmodule", "ifversion", "requireall", "requireany":
		return true
	case "files", "filesmatch":
		return matchesEverything.MatchString(strings.Join(arguments, " "))
	case "limit":
		return slices.Contains(arguments, "get")
	case "limitexcept":
		return !slices.Contains(arguments, "get")
	}
	return false
}

// accessRules gathers the directives of Apache 2.2 and 2.4.
type accessRules struct {
	denyAll, allowAll, allowFirst bool
	requireAny, requireGranted    bool
	hasCondition, forbidAll       bool
}

func (a *accessRules) read(directive string, arguments []string) {
	values := strings.Join(arguments, " ")
	switch directive {
	case "order":
		a.allowFirst = strings.HasPrefix(values, "allow")
	case "deny":
		a.denyAll = a.denyAll || values == "from all"
	case "allow":
		a.allowAll = a.allowAll || values == "from all"
	case "require":
		a.requireGranted = a.requireGranted || values == "all granted" || strings.HasPrefix(values, "method") && strings.Contains(values, "get")
		a.requireAny = a.requireAny || !strings.HasPrefix(values, "not ")
	case "rewritecond":
		a.hasCondition = true
	case "rewriterule":
		forbids := len(arguments) == 3 && matchesEverything.MatchString(arguments[0]) && forbiddenFlag.MatchString(arguments[2])
		a.forbidAll = a.forbidAll || forbids && !a.hasCondition
		a.hasCondition = false
	case "redirectmatch":
		refuses := len(arguments) == 2 && (arguments[0] == "403" || arguments[0] == "404")
		a.forbidAll = a.forbidAll || refuses && matchesEverything.MatchString(arguments[1])
	}
}

var forbiddenFlag = regexp.MustCompile(`[\[,](?:f|forbidden|r=40[34])[,\]]`)

func (a *accessRules) deny() bool {
	deniedByOrder := a.denyAll && !a.allowAll
	if a.allowFirst {
		deniedByOrder = a.denyAll || !a.allowAll
	}
	return deniedByOrder || a.requireAny && !a.requireGranted || a.forbidAll
}
