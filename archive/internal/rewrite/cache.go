package rewrite

import (
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tdewolff/parse/v2/js"
)

// A shorter script is parsed in about the time that it takes to serve it.
const worthCaching = 4 << 10

// A ScriptCache spares a site's large scripts from being parsed for each of its pages.
// It may be shared between goroutines. A nil one keeps nothing.
type ScriptCache struct {
	plans *lru.Cache[planKey, plan]
}

type planKey struct {
	digest    [sha256.Size]byte
	inFolders bool
	options   js.Options
}

// NewScriptCache returns an empty cache.
func NewScriptCache() *ScriptCache {
	plans, _ := lru.New[planKey, plan](2000) // it fails only for a bad size
	return &ScriptCache{plans: plans}
}

func (c *ScriptCache) planFor(source string, inFolders bool, options js.Options) plan {
	if c == nil || len(source) < worthCaching {
		return planOf(source, inFolders, options)
	}
	key := planKey{digest: sha256.Sum256([]byte(source)), inFolders: inFolders, options: options}
	p, isKept := c.plans.Get(key)
	if !isKept {
		p = planOf(source, inFolders, options)
		c.plans.Add(key, p)
	}
	return p
}
