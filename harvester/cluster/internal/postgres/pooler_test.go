package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sheaf-archive/sheaf/internal/store/outage"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
)

// occupy opens connections that each hold one of a pooler's, until release is called.
func occupy(t *testing.T, url string, count int) (release func()) {
	t.Helper()
	var connections []*pgconn.PgConn
	for range count {
		c, err := pgconn.Connect(t.Context(), url)
		testkit.Must(t, err)
		testkit.Must(t, c.Exec(t.Context(), "BEGIN").Close())
		connections = append(connections, c)
	}
	return func() {
		for _, c := range connections {
			testkit.Must(t, c.Exec(t.Context(), "COMMIT").Close())
			testkit.Must(t, c.Close(t.Context()))
		}
	}
}

func behindPgBouncer(t *testing.T, server *services.Service) {
	t.Helper()
	pooler := services.PgBouncer(t, server)
	t.Run("session mode has the settings and the locks", func(t *testing.T) {
		ctx := t.Context()
		db, err := Connect(ctx, pooler.Before(server.Database(t)), Options{Name: "me", Waiting: func(error) {}})
		testkit.Must(t, err)
		defer db.Close()
		var settings string
		const query = "SELECT string_agg(current_setting(name), ',') FROM unnest('{search_path,jit,enable_seqscan,application_name}'::text[]) AS name"
		testkit.Must(t, db.Pool.QueryRow(ctx, query).Scan(&settings))
		if settings != "sheaf,off,off,sheaf me" {
			t.Errorf("the settings are %s", settings)
		}

		lock, err := db.Lock(ctx, "a")
		testkit.Must(t, err)
		time.Sleep(2 * pooledIdleTime) // in which the pool gives up its connections
		if locked, err := db.IsLocked(ctx, "a"); !locked {
			t.Errorf("the lock is not held: %v", err)
		}
		testkit.Must(t, lock.Close())
		again, err := db.Lock(ctx, "a")
		testkit.Must(t, err)
		testkit.Must(t, again.Close())
	})
	t.Run("a full pool is named", func(t *testing.T) {
		const defaultPoolSize = 20
		url := pooler.Before(server.Database(t))
		defer occupy(t, url, defaultPoolSize)()
		if _, err := Connect(t.Context(), url+"?connect_timeout=1", Options{}); !outage.Is(err) || !strings.Contains(err.Error(), "default_pool_size") {
			t.Errorf("connecting: %v", err)
		}
	})
	for _, settings := range []string{"POOL_MODE=transaction", "POOL_MODE=transaction ROUND_ROBIN=1", "POOL_MODE=statement"} {
		t.Run(settings+" is refused", func(t *testing.T) {
			database := server.Database(t)
			url := services.PgBouncer(t, server, strings.Fields(settings)...).Before(database)
			if strings.Contains(settings, "transaction") {
				occupy(t, url, 2)() // so that it has more than one to hand out
			}
			if _, err := Connect(t.Context(), url, Options{}); err == nil || outage.Is(err) || !strings.Contains(err.Error(), "pool_mode = session") {
				t.Errorf("connecting: %v", err)
			}
			if tables := services.Query[string](t, database, "SELECT tablename FROM pg_tables WHERE schemaname = 'sheaf'"); len(tables) > 0 {
				t.Errorf("it has made %v", tables)
			}
		})
	}
}
