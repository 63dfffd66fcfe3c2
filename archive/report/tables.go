package report

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// The reports to which counts lead.
const (
	reportFailed  = "failed"
	reportLeftOut = "left-out"
)

// tables reads nothing until their rows are asked for.
func (s *source) tables() []table {
	log := s.entries("log", "Every URL and request, in order", crawllog.ViewAll, "time status size url hops via mime digest fate cause reason rule robots redirect original pattern server step")
	log.onRequest = true
	ofHarvest := []table{
		s.crawl(),
		s.totals("fates", "What became of the URLs", crawllog.ViewFates, crawllog.ByFate, "fate urls bytes"),
		s.seeds("seeds", "What became of each seed, and where its redirects ended", crawllog.ViewSeeds, "seed"),
		s.seeds("variants", "What became of the seeds' variants with or without www", crawllog.ViewVariants, "variant"),
		s.totals("hosts", "Every host that was found, even if only in a link", crawllog.ViewFates, crawllog.ByHost, "host captured bytes missing failed left_out outstanding"),
		s.overview(),
		s.topLevels(),
		s.secondLevels(),
		s.requestBands(),
		s.byteBands(),
		s.invalidHosts(),
		s.servers(),
		s.totals("mime", "Captures by media type", crawllog.ViewCaptured, crawllog.ByMIME, "mime urls bytes percent"),
		s.totals("status", "Responses by HTTP status", crawllog.ViewResponses, crawllog.ByStatus, "status urls bytes percent"),
		s.entries(reportFailed, "URLs that failed, were cut off or were not found", crawllog.ViewFailed, "url fate status reason via"),
		s.entries(reportLeftOut, "URLs that were left out, or are outstanding", crawllog.ViewLeftOut, "url fate cause reason via"),
		s.totals("passwords", "Sites that ask for a password", crawllog.ViewPasswords, crawllog.ByHost, "host urls example"),
		s.robotsSummary(),
		s.entries("robots", "URLs that --robots obey leaves out, and what became of them", crawllog.ViewDisallowed, "url fate robots via"),
		s.entries("too-large", "Files over --max-file-size", crawllog.ViewTooLarge, "url fate reason via"),
		s.entries("too-slow", "Files that took longer than --max-fetch-time", crawllog.ViewTooSlow, "url fate size reason via"),
		s.totals("outstanding", "Hosts with URLs still waiting: outstanding when the harvest stopped, or left out at a limit", crawllog.ViewOutstanding, crawllog.ByHost, "host urls reason example outstanding left_out"),
		s.totals("traps", "Patterns of suspected traps, and how many URLs were left out for each", crawllog.ViewTraps, crawllog.ByPattern, "pattern urls reason example"),
		s.entries("duplicates", "Captures whose bytes are stored under another URL", crawllog.ViewDuplicates, "url original size digest"),
		s.savings(),
		s.steps(),
		s.review(),
		s.notedHosts("aliases", "Hosts whose site was harvested under another name", crawllog.StandingAlias, "host alias_of"),
		s.notedHosts("geoip", "Hosts that were included because of their IP address", crawllog.StandingNational, "host address country"),
		s.notedHosts("candidates", "Hosts outside a snapshot's scope that its pages link to", crawllog.StandingCandidate, "host links country language address"),
		s.settings(),
		s.orders(),
		s.harvests(),
		log,
		s.coverage(),
		s.sample(),
		s.compare(),
		s.compareHosts(),
		s.closures(),
	}
	return append(ofHarvest, s.fileTables()...)
}

func (s *source) entries(name, about string, view crawllog.View, columns string) table {
	t := table{Name: name, About: about, Columns: strings.Fields(columns), isList: true}
	t.rows = func(ctx context.Context) rows {
		return each(s.archive.Log.Entries(ctx, s.id, view), func(e crawllog.Entry) (row []cell, _ error) {
			if !s.request.takes(e) {
				return nil, nil
			}
			for _, column := range t.Columns {
				row = append(row, entryCell(e, column))
			}
			return row, nil
		})
	}
	return t
}

func entryCell(e crawllog.Entry, column string) cell {
	switch column {
	case "time":
		return moment(e.Time)
	case "status":
		return number(e.Status)
	case "size":
		return size(e.Size)
	case "url":
		return text(e.URL)
	case "hops":
		return text(e.Hops)
	case "via":
		return text(e.Via)
	case "mime":
		return text(e.MIME)
	case "digest":
		return text(e.Digest)
	case "fate":
		return text(e.Fate)
	case "cause":
		return text(e.Cause)
	case "reason":
		return text(e.Reason)
	case "rule":
		return text(e.Rule)
	case "robots":
		return text(e.Robots)
	case "redirect":
		return text(e.Redirect)
	case "server":
		return text(e.Server)
	case "step":
		return number(e.Step)
	case "original":
		return text(e.Original)
	default:
		return text(e.Pattern)
	}
}

// totals has the key as its first column, and charts its second.
func (s *source) totals(name, about string, view crawllog.View, by crawllog.Grouping, columns string) table {
	t := table{Name: name, About: about, Columns: strings.Fields(columns), charted: 1}
	if slices.Contains(t.Columns, "captured") {
		t = s.countedToo(t)
	}
	t.rows = func(ctx context.Context) rows {
		return each(s.archive.Stats.Totals(ctx, s.id, view, by), func(total crawllog.Total) (row []cell, _ error) {
			for _, column := range t.Columns {
				row = append(row, s.totalCell(total, by, column))
			}
			return row, nil
		})
	}
	return t
}

func (s *source) totalCell(t crawllog.Total, by crawllog.Grouping, column string) cell {
	var host string
	if by == crawllog.ByHost {
		host = t.Key
	}
	switch column {
	case "urls":
		if by == crawllog.ByFate {
			return s.ofFate(t.URLs(), crawllog.Fate(t.Key), "")
		}
		if t.Failures() == t.URLs() {
			return s.leadingTo(t.URLs(), link{report: reportFailed, host: host})
		}
		return number(t.URLs())
	case "captured":
		return number(t.Captured())
	case "counted":
		return number(t.Counted)
	case "missing":
		return s.ofFate(t.Missing, crawllog.FateMissing, host)
	case "failed":
		return s.ofFate(t.Failed, crawllog.FateFailed, host)
	case "left_out":
		return s.ofFate(t.LeftOut, crawllog.FateLeftOut, host)
	case "outstanding":
		return s.ofFate(t.Outstanding, crawllog.FateOutstanding, host)
	case "bytes":
		return size(t.Bytes)
	case "percent":
		return percent(t.URLs(), t.AllURLs)
	case "reason":
		return text(t.Reason)
	case "example":
		return text(t.Example)
	case "status":
		status, _ := strconv.Atoi(t.Key) // the log holds it as a number
		return number(status)
	default:
		return text(t.Key)
	}
}
