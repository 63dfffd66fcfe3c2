package archive

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// Setting is one option of a run, as it would be typed.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Run is one start of a harvest. A harvest that was resumed has several.
type Run struct {
	// Harvest is the ID of its harvest, which is the ID of that one's first run.
	ID, Harvest int64
	Collection  string
	Settings    []Setting
	// Ended is zero while it runs, and if it was killed.
	Started, Ended time.Time
	Outcome        string
}

// Runs returns all that ever wrote into the archive, the earliest first.
func (a *Archive) Runs(ctx context.Context) ([]Run, error) {
	return queryAll(ctx, a.index, func(rows *sql.Rows, r *Run) error {
		var settings string
		var started, ended int64
		if err := rows.Scan(&r.ID, &r.Harvest, &r.Collection, &settings, &started, &ended, &r.Outcome); err != nil {
			return err
		}
		if r.Started = time.UnixMicro(started); ended != 0 {
			r.Ended = time.UnixMicro(ended)
		}
		return json.Unmarshal([]byte(settings), &r.Settings)
	}, "SELECT id, coalesce(resumes, id), collection, settings, started, coalesce(ended, 0), coalesce(outcome, '') FROM runs ORDER BY id")
}
