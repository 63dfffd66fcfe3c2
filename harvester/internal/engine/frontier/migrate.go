package frontier

import (
	"context"
	"embed"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

//go:embed migrations
var migrations embed.FS

func migrate(ctx context.Context, path string) error {
	return database.MigrateFile(ctx, path, migrations)
}
