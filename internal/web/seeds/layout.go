package seeds

import (
	"regexp"
	"slices"
	"strings"
)

// A layout is where a list has its seeds.
type layout struct {
	// delimiter is 0 if the list is no table.
	delimiter     rune
	column, width int
	// headerLine is the number of the header's line, or 0. Titles are above it.
	headerLine int
}

var (
	urlHeading  = regexp.MustCompile(`(?i)^(?:(?:seed|start|site|web|home)[ _-]?)?(?:ur[li]|seed|domain(?:[ _]?name)?|host(?:[ _]?name)?|web[ _]?(?:site|address))s?$`)
	weakHeading = regexp.MustCompile(`(?i)^(?:site|link|address|home ?page)s?$`)
)

func layoutOf(sample []numbered) layout {
	l := layout{delimiter: delimiterOf(sample)}
	rows := make([][]string, len(sample))
	for i, line := range sample {
		if rows[i] = []string{inProse(line.text)}; l.delimiter != 0 {
			rows[i] = cells(line.text, l.delimiter, true)
		}
	}
	// A title such as "Stuff.co.nz" looks like a host, so a scheme weighs more.
	var scores []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(scores) {
				scores = append(scores, 0)
			}
			if hasScheme.MatchString(cell) {
				scores[i] += 3
			} else if looksLikeURL(cell) {
				scores[i] += 2
			}
		}
	}
	if len(scores) == 0 {
		return l
	}
	l.column = slices.Index(scores, slices.Max(scores))
	for i, row := range rows {
		if l.width = len(row); l.column < len(row) && looksLikeURL(row[l.column]) {
			break
		}
		if named := slices.IndexFunc(row, urlHeading.MatchString); named >= 0 && scores[named] > 0 {
			l.column, l.headerLine = named, sample[i].number
			break
		}
		// In whatever language, the first full row of a table is its header if it has no URL.
		isFull := len(row) > 1 && !slices.Contains(row, "") && i+1 < len(rows) && len(row) >= len(rows[i+1]) && !slices.ContainsFunc(row, looksLikeURL)
		if isFull || slices.ContainsFunc(row, weakHeading.MatchString) {
			l.headerLine = sample[i].number
			break
		}
	}
	return l
}

// delimiterOf returns the one that sets off a URL in the most lines. Commas and
// semicolons also occur inside URLs, so those alone make no table.
func delimiterOf(sample []numbered) (best rune) {
	most := 0
	for _, delimiter := range "\t;,|" {
		lines, evident := 0, false
		for _, line := range sample {
			row := cells(line.text, delimiter, true)
			i := slices.IndexFunc(row, looksLikeURL)
			if len(row) > 1 && i < 0 {
				evident = evident || slices.ContainsFunc(row, urlHeading.MatchString)
			}
			if len(row) < 2 || i < 0 || strings.ContainsAny(row[i], " \t") {
				continue
			}
			if lines++; strings.Join(row, "") == row[i] {
				continue
			}
			afterHost := strings.TrimPrefix(hasScheme.ReplaceAllString(row[i], ""), "//")
			evident = evident || i > 0 || delimiter == '\t' || !strings.Contains(strings.TrimSuffix(afterHost, "/"), "/") ||
				strings.HasSuffix(row[i], "/") || strings.ContainsAny(strings.TrimSpace(line.text), ` "`) && !strings.Contains(line.text, " #")
		}
		if evident && lines > most && 2*lines >= countURLs(sample, delimiter) {
			best, most = delimiter, lines
		}
	}
	return best
}

func countURLs(sample []numbered, delimiter rune) (lines int) {
	for _, line := range sample {
		if slices.ContainsFunc(cells(line.text, delimiter, true), looksLikeURL) {
			lines++
		}
	}
	return lines
}
