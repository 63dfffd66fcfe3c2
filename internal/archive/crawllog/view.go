package crawllog

// View names a part of a harvest's log.
type View int

// The views. Most leave out the requests that decided no fate.
const (
	ViewAll View = iota
	ViewFates
	// ViewResponses has the URLs for which a server gave a status.
	ViewResponses
	// ViewCaptured has the URLs whose content or redirect is stored.
	ViewCaptured
	// ViewFailed has those that failed, are missing or were cut off.
	ViewFailed
	// ViewDisallowed has what strict obedience to robots leaves out, or would.
	ViewDisallowed
	ViewTooLarge
	ViewTooSlow
	ViewLeftOut
	// ViewOutstanding has what was waiting when a quota or the harvest ran out.
	ViewOutstanding
	// ViewSeeds has what the user gave, and ViewVariants the names that Sheaf tried beside them.
	ViewSeeds
	ViewVariants
	ViewSeedsAndVariants
	ViewTraps
	// ViewRevisits has the captures whose bytes were stored already.
	ViewRevisits
	// ViewDuplicates has those of them whose bytes are stored under another URL.
	ViewDuplicates
	// ViewPasswords has the URLs that asked for one.
	ViewPasswords
	// ViewMissed has what a patch crawl may want: URLs that failed, were cut off or
	// went over a limit, and embeds that are not stored.
	ViewMissed
	// ViewSuspects has what a quota or a trap's rule left out.
	ViewSuspects
)

const (
	isFinal = "fate NOT IN ('consulted', 'retried')"
	// isOwnRequest leaves out what a page's scripts posted, and the notes of the browser.
	isOwnRequest = "substr(reason, 1, 4) != 'POST' AND NOT (fate = 'consulted' AND cause = '" + string(CauseBrowser) + "')"
	isStart      = "fate != 'retried' AND " + isOwnRequest
	isSeed       = isStart + " AND rule = '" + RuleSeed + "'"
	isVariant    = isStart + " AND rule = '" + RuleVariant + "'"
	isCaptured   = "fate IN ('new', 'changed', 'unchanged', 'truncated', 'counted')"
)

// condition returns the SQL that selects the view's entries.
func (v View) condition() string {
	const isPage = "rule != '" + RulePrerequisite + "'"
	return [...]string{
		ViewAll:              "true",
		ViewFates:            isFinal,
		ViewResponses:        isFinal + " AND status != 0",
		ViewCaptured:         isCaptured,
		ViewFailed:           "fate IN ('failed', 'missing', 'truncated')",
		ViewDisallowed:       isFinal + " AND robots NOT IN ('', '" + RobotsAllowed + "')",
		ViewTooLarge:         "cause = 'too-large'",
		ViewTooSlow:          "cause = 'too-slow'",
		ViewOutstanding:      "(fate = 'outstanding' OR cause = 'quota')",
		ViewSeeds:            isSeed,
		ViewVariants:         isVariant,
		ViewSeedsAndVariants: "(" + isSeed + " OR " + isVariant + ")",
		ViewLeftOut:          "fate IN ('left-out', 'outstanding')",
		ViewTraps:            "pattern != ''",
		ViewRevisits:         isCaptured + " AND original != ''",
		ViewDuplicates:       isCaptured + " AND original NOT IN ('', url)",
		ViewPasswords:        isFinal + " AND status = 401 AND " + isPage,
		ViewSuspects:         "cause IN ('quota', 'trap')",
		ViewMissed: isPage + " AND (fate IN ('failed', 'truncated') OR cause IN ('too-large', 'too-slow', 'quota') OR " +
			isVariant + " AND cause = 'guess' OR " +
			"fate IN ('left-out', 'outstanding', 'missing') AND cause NOT IN ('alias', 'trap') AND rtrim(hops, 'R') LIKE '%E')",
	}[v]
}
