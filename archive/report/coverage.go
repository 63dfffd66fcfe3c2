package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

// A sampled URL has the line that says most for it, or none if it was never met.
type sampled struct {
	seeds.Line
	final crawllog.Entry
}

func (s sampled) isCovered() bool { return s.final.Fate.IsCaptured() && s.final.Redirect == "" }

func (s *source) sampled(ctx context.Context) iter.Seq2[sampled, error] {
	return func(yield func(sampled, error) bool) {
		if s.request.Sample == "" {
			yield(sampled{}, errors.New("this report needs a list of URLs; name one with --sample FILE"))
			return
		}
		file, err := os.Open(s.request.Sample)
		if err != nil {
			yield(sampled{}, err)
			return
		}
		defer file.Close()
		for line, err := range seeds.Read(file) {
			found := sampled{Line: line}
			if err != nil {
				err = fmt.Errorf("%s: %w", s.request.Sample, err)
			} else if line.Fault == nil {
				found.final, err = s.bestLine(ctx, line.URL)
			}
			if !yield(found, err) || err != nil {
				return
			}
		}
	}
}

// bestLine tries a URL as it is, then with the other scheme, with and without
// www, and as a folder's index page.
func (s *source) bestLine(ctx context.Context, u *url.URL) (best crawllog.Entry, _ error) {
	bare, paths := strings.TrimPrefix(u.Host, "www."), []string{u.RequestURI()}
	if strings.HasSuffix(paths[0], "/") {
		paths = append(paths, paths[0]+"index.html")
	}
	for _, path := range paths {
		for _, origin := range []string{u.Scheme + "://" + u.Host, "https://" + bare, "http://" + bare, "https://www." + bare, "http://www." + bare} {
			line, err := s.followed(ctx, crawllog.Entry{Redirect: origin + path})
			if err != nil || (sampled{final: line}).isCovered() {
				return line, err
			} else if line.Fate.IsFinal() && best.Fate == "" {
				best = line
			}
		}
	}
	return best, nil
}

func (s *source) coverage() table {
	return table{
		Name: "coverage", About: "How many URLs of --sample the harvest has", single: true, onRequest: true,
		Columns: strings.Fields("urls covered percent left_out failed never_met bad_lines"),
		rows: func(ctx context.Context) rows {
			var covered, leftOut, failed, unmet, bad int64
			for found, err := range s.sampled(ctx) {
				switch {
				case err != nil:
					return listed(nil, err)
				case found.Fault != nil:
					bad++
				case found.isCovered():
					covered++
				case found.final.Fate == "":
					unmet++
				case found.final.Fate == crawllog.FateLeftOut || found.final.Fate == crawllog.FateOutstanding:
					leftOut++
				default:
					failed++
				}
			}
			urls := covered + leftOut + failed + unmet
			return listed([][]cell{{number(urls), number(covered), percent(covered, urls), number(leftOut), number(failed), number(unmet), number(bad)}}, nil)
		},
	}
}

func (s *source) sample() table {
	return table{
		Name: "sample", About: "What became of each URL of --sample", Columns: strings.Fields("line url covered fate final_url reason"), onRequest: true,
		rows: func(ctx context.Context) rows {
			return each(s.sampled(ctx), func(found sampled) ([]cell, error) {
				covered, reason := "no", found.final.Reason
				switch {
				case found.isCovered():
					covered = "yes"
				case found.Fault != nil:
					covered, reason = "", found.Fault.Error()
				case found.final.Fate == "":
					reason = cmp.Or(reason, "the harvest never found it")
				}
				return []cell{number(found.Number), text(found.Text), text(covered), text(found.final.Fate), text(found.final.URL), text(reason)}, nil
			})
		},
	}
}
