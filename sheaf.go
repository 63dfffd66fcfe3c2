// Package sheaf adds the oai_pmh handler to a Caddy that imports it:
//
//	xcaddy build --with github.com/sheaf-archive/sheaf
//
// It links nothing of the harvester. The handler's API is in package caddymodule.
package sheaf

import _ "github.com/sheaf-archive/sheaf/caddymodule" // which registers itself
