package export

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A logWriter writes the selection's part of the crawl log, and then the orders that bore on it.
type logWriter struct {
	exporter *exporter
	store    *archivestore.Archive

	orders []control.Order
	// campaigns has those of the harvests that were written.
	campaigns map[string]bool
	// sites has each site that an order names, and says whether the log has met it.
	sites map[string]bool
}

func (l *logWriter) writeLog(ctx context.Context, lines *json.Encoder) error {
	if err := l.readOrders(ctx); err != nil {
		return err
	}
	runs, err := l.store.Runs.All(ctx)
	if err != nil {
		return err
	}
	for _, first := range runs {
		if first.ID != first.Harvest || l.exporter.extents[first.Collection] == nil {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(runs), func(run crawllog.Run) bool { return run.Harvest != first.ID })
		if err := l.writeHarvest(ctx, lines, own); err != nil {
			return err
		}
	}
	return nil
}

// writeHarvest writes nothing if no line of the harvest is selected.
func (l *logWriter) writeHarvest(ctx context.Context, lines *json.Encoder, runs []crawllog.Run) error {
	harvest, collection := runs[0].Harvest, runs[0].Collection
	for entry, err := range l.store.Log.Entries(ctx, harvest, crawllog.ViewAll) {
		if err != nil {
			return err
		}
		if !l.takes(entry.URL, entry.Time, collection) {
			continue
		}
		for _, run := range runs {
			l.campaigns[run.Setting(crawllog.SettingCampaign)] = true
			if err := lines.Encode(crawllog.Line{Harvest: harvest, Run: l.cleanRun(run)}); err != nil {
				return err
			}
		}
		runs = nil
		l.meet(entry.URL)
		if err := lines.Encode(crawllog.Line{Harvest: harvest, Entry: l.cleanEntry(entry, collection)}); err != nil {
			return err
		}
	}
	return nil
}

// takes reports whether a capture with a URL and a time would be exported.
func (l *logWriter) takes(address string, at time.Time, collection string) bool {
	e := archive.Entry{Key: surt.Key(address), Time: at, Collection: collection}
	return l.exporter.Has(e) && !l.exporter.isClosed(e)
}

// cleanEntry removes what names a URL that is closed, or outside the selection.
func (l *logWriter) cleanEntry(e crawllog.Entry, collection string) *crawllog.Entry {
	e.Time = e.Time.UTC()
	// The original may be in any collection. If it is exported, the revisit names it.
	if e.Original != "" && strings.Contains(e.Reason, e.Original) {
		e.Reason = ""
	}
	e.Original = ""
	for _, address := range []*string{&e.Via, &e.Redirect} {
		if *address != "" && !l.takes(*address, e.Time, collection) {
			*address = ""
		}
	}
	for _, text := range []*string{&e.Reason, &e.Rule, &e.Robots, &e.Pattern} {
		if l.exporter.rules.Mentioned(*text, e.Time) {
			*text = ""
		}
	}
	return &e
}

func (l *logWriter) cleanRun(run crawllog.Run) *crawllog.Run {
	rules := l.exporter.rules
	run.Started = run.Started.UTC()
	run.Ended = run.Ended.UTC()
	run.Settings = slices.DeleteFunc(slices.Clone(run.Settings), func(s crawllog.Setting) bool {
		return rules.Mentioned(s.Value, run.Started)
	})
	// Those of a harvest of several sites name the others.
	if l.exporter.URL != "" {
		run.Settings = nil
	}
	if rules.Mentioned(run.Outcome, run.Started) {
		run.Outcome = "stopped early"
	}
	return &run
}

func (l *logWriter) readOrders(ctx context.Context) error {
	if !l.exporter.IncludeClosed {
		return nil
	}
	for order, err := range l.store.Orders.After(ctx, 0) {
		if err != nil {
			return err
		}
		l.orders = append(l.orders, order)
		l.sites[order.Site] = false
	}
	return nil
}

func (l *logWriter) meet(address string) {
	if len(l.sites) == 0 {
		return
	}
	u, err := weburl.Parse(address)
	if err != nil {
		return
	}
	for _, site := range append(slices.Collect(weburl.Suffixes(u.Hostname())), u.Host) {
		if _, isNamed := l.sites[site]; isNamed {
			l.sites[site] = true
		}
	}
}

// writeOrders leaves out those about campaigns and sites that are not in the export.
func (l *logWriter) writeOrders(_ context.Context, lines *json.Encoder) error {
	written := map[string]bool{}
	for _, order := range l.orders {
		var isTaken bool
		switch {
		case l.exporter.isWhole():
			isTaken = true
		case order.Kind == control.OrderUndo:
			isTaken = written[order.Value]
		case order.Campaign != "":
			isTaken = l.campaigns[order.Campaign]
		default:
			isTaken = order.Site == "" || l.sites[order.Site]
		}
		if !isTaken {
			continue
		}
		written[strconv.FormatInt(order.ID, 10)] = true
		if err := lines.Encode(order); err != nil {
			return err
		}
	}
	return nil
}
