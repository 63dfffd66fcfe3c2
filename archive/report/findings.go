package report

import (
	"context"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// Two sites with and without www make no crowd.
const crowdedServer = 5

func (s *source) servers() table {
	return table{
		Name: "servers", About: "Servers with many virtual hosts", Columns: strings.Fields("address hosts requests received example"), charted: 1,
		rows: func(ctx context.Context) rows {
			return each(s.archive.Stats.Servers(ctx, s.id, crowdedServer), func(t crawllog.ServerTotal) ([]cell, error) {
				return []cell{text(t.Address), number(t.Hosts), number(t.Requests), size(t.Received), text(t.Example)}, nil
			})
		},
	}
}

func (s *source) notedHosts(name, about string, standing crawllog.Standing, columns string) table {
	t := table{Name: name, About: about, Columns: strings.Fields(columns)}
	t.rows = func(ctx context.Context) rows {
		return each(s.archive.Log.HostNotes(ctx, s.id, standing), func(n crawllog.HostNote) (row []cell, _ error) {
			cells := map[string]cell{
				"host": text(n.Host), "links": number(n.Links), "country": text(n.Country), "language": text(n.Language), "address": text(n.Address), "alias_of": text(n.AliasOf),
			}
			for _, column := range t.Columns {
				row = append(row, cells[column])
			}
			return row, nil
		})
	}
	return t
}

func (s *source) savings() table {
	// What each way spares: a request, the transfer of the content, and its storage.
	type sparing struct {
		by, how                    string
		request, transfer, storage int64
	}
	ways := []crawllog.Way{crawllog.WaySameURL, crawllog.WayOtherURL, crawllog.WayNotModified, crawllog.WayVouched, crawllog.WayByValue}
	spared := []sparing{
		{"deduplication", "same bytes as before", 0, 0, 1}, {"deduplication", "same bytes as another URL", 0, 0, 1}, {"deduplication", "answered 304", 0, 1, 1},
		{"cooperation", "unchanged by its endpoint's word", 1, 1, 1}, {"cooperation", "came inside a list", 1, 0, 0},
	}
	return table{
		Name: "savings", About: "What deduplication and cooperation have saved", Columns: strings.Fields("by how urls requests_saved transfer_saved storage_saved"),
		rows: func(ctx context.Context) rows {
			found := map[crawllog.Way]crawllog.Saving{}
			for saving, err := range s.archive.Stats.Savings(ctx, s.id) {
				if err != nil {
					return listed(nil, err)
				}
				found[saving.Way] = saving
			}
			var all [][]cell
			for i, way := range ways {
				w, f := spared[i], found[way]
				all = append(all, []cell{text(w.by), text(w.how), number(f.URLs), number(w.request * f.URLs), size(w.transfer * f.Bytes), size(w.storage * f.Bytes)})
			}
			return listed(all, nil)
		},
	}
}

func (s *source) orders() table {
	return table{
		Name: "orders", About: "Operators' orders for this archive's harvests", Columns: strings.Fields("order time change reason author"), ofArchive: true,
		rows: func(ctx context.Context) rows {
			return each(s.archive.Orders.After(ctx, 0), func(o control.Order) ([]cell, error) {
				return []cell{number(o.ID), moment(o.Time), text(o.String()), text(o.Reason), text(o.Author)}, nil
			})
		},
	}
}
