// Package digest holds the plugins that give a resource's checksums.
package digest

import (
	"context"
	"encoding/hex"

	"github.com/sheaf-archive/sheaf/plugins"
)

// SHA256 repeats the digest that was taken as the resource was read.
type SHA256 struct{}

// Version implements plugins.Plugin.
func (SHA256) Version() string { return "1" }

// Describe implements plugins.Plugin.
func (SHA256) Describe(_ context.Context, r *plugins.Resource) (plugins.Output, error) {
	return plugins.Output{Text: hex.EncodeToString(r.SHA256[:])}, nil
}
