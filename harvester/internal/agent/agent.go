// Package agent is the name under which Sheaf makes requests.
package agent

import "github.com/sheaf-archive/sheaf/internal/version"

// Token is the product token by which robots.txt and meta tags address Sheaf.
const Token = "sheaf"

// UserAgent returns the header's value. contact may be "".
func UserAgent(contact string) string {
	product := Token + "/" + version.Number
	if contact == "" {
		return product
	}
	return product + " (+" + contact + ")"
}
