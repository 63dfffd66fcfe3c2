package database

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func schemaOf(steps ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, step := range steps {
		name := fmt.Sprintf("migrations/%03d_step.sql", i+1)
		files[name] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + step)}
	}
	return files
}

func TestMigrateFile(t *testing.T) {
	const (
		first    = "CREATE TABLE t (a TEXT);\nINSERT INTO t VALUES ('new');"
		second   = "UPDATE t SET a = a || ' migrated';"
		released = "CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('old'); PRAGMA user_version = "
	)
	tests := []struct {
		name, before, second string
		wantVersion          int
		wantRow, wantError   string
	}{
		{"a new file", "", second, 2, "new migrated", ""},
		{"a file of the first release", released + "1", second, 2, "old migrated", ""},
		{"a current file", released + "2", second, 2, "old", ""},
		{"a newer file", released + "3", second, 3, "old", "upgrade Sheaf"},
		{"a migration that fails halfway", released + "1", second + "\nDROP TABLE missing;", 1, "old", "migration 2"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "test.sqlite")
			db, _, err := Open(t.Context(), file, ToWrite, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			if _, err := db.ExecContext(t.Context(), tt.before); err != nil {
				t.Fatal(err)
			}

			err = MigrateFile(t.Context(), file, schemaOf(first, tt.second))
			if (err == nil) != (tt.wantError == "") || !strings.Contains(fmt.Sprint(err), tt.wantError) {
				t.Errorf("error %v, want %q", err, tt.wantError)
			}
			if isNewer := tt.wantVersion > 2; errors.Is(err, ErrNewerFormat) != isNewer {
				t.Errorf("error %v, want ErrNewerFormat: %v", err, isNewer)
			}
			var version int
			var row string
			err = db.QueryRowContext(t.Context(), "SELECT user_version, a FROM pragma_user_version, t").Scan(&version, &row)
			if err != nil || version != tt.wantVersion || row != tt.wantRow {
				t.Errorf("version %d, row %q, error %v; want version %d, row %q", version, row, err, tt.wantVersion, tt.wantRow)
			}
		})
	}
}
