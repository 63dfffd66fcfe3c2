package links

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// isItemRelation knows the relations of Signposting that lead down from a landing
// page. The others lead to its authors, its licence or its whole collection.
func isItemRelation(relation string) bool {
	return relation == "item" || relation == "describedby" || relation == "linkset"
}

func (c *collector) addOfItem(text string) {
	c.note(reference{text: text, kind: Navigation, isOfItem: c.OnlyItem})
}

func isLinkSet(contentType string) bool { return hasPrefixFold(contentType, "application/linkset") }

// linkSet reads either form of RFC 9264.
func (c *collector) linkSet(source []byte) {
	const memoryPerByte = 20
	source = c.fitting(source, memoryPerByte)
	var document struct {
		LinkSet []struct{ Item, DescribedBy []struct{ Href string } }
	}
	if json.Unmarshal(source, &document) == nil {
		for _, context := range document.LinkSet {
			for _, link := range slices.Concat(context.Item, context.DescribedBy) {
				c.addOfItem(link.Href)
			}
		}
		return
	}
	for _, link := range InHeader(http.Header{"Link": {string(source)}}) {
		if slices.ContainsFunc(strings.Fields(link.Rel), isItemRelation) {
			c.addOfItem(link.Target)
		}
	}
}
