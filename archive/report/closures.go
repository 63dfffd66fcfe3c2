package report

import (
	"context"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
)

// closures is the only report that names what is closed, so it is never a part of All.
func (s *source) closures() table {
	return table{
		Name: "closures", About: "What has been closed and reopened, when, by whom and why",
		Columns:   strings.Fields("time action url scope until state captures user reason"),
		onRequest: true, ofArchive: true, namesClosed: true,
		rows: func(ctx context.Context) rows {
			return listed(closureRows(ctx, (*archive.Archive)(s.archive.Handle())))
		},
	}
}

func closureRows(ctx context.Context, a *archive.Archive) ([][]cell, error) {
	history, err := access.History(ctx, a)
	if err != nil {
		return nil, err
	}
	var all [][]cell
	for _, d := range history {
		captures, err := d.Target.Count(ctx, a)
		if err != nil {
			return nil, err
		}
		all = append(all, []cell{
			moment(d.Time), text(d.Action), text(d.Target.String()), text(d.Target.Scope), moment(d.Until),
			text(stateOf(d)), number(captures), text(d.User), text(d.Reason),
		})
	}
	return all, nil
}

func stateOf(d access.Decision) string {
	switch {
	case d.Action != access.ActionClose:
		return ""
	case d.InForce():
		return "in force"
	case d.Lifted.IsZero() || !d.Until.IsZero() && d.Until.Before(d.Lifted):
		return "ended"
	}
	return "lifted"
}
