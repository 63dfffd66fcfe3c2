package captures

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// An imported file does not say where one crawl ends and the next begins, so captures
// that are further apart than this count as of different crawls.
const importedCrawlReach = 6 * time.Hour

// Heritrix, wget, warcprox and Sheaf number the files of one run with five digits.
var (
	serialNumber = regexp.MustCompile(`-(\d{5})[-.]`)
	nameDate     = regexp.MustCompile(`\d{14,}`)
)

// Running tells which harvests were running at one moment. A harvest was if one of its
// files has captures from both sides of that moment, or from the moment itself.
//
// Files are of one harvest if their names differ only in date and serial number, or if
// the table of runs says so, which also joins the runs of a harvest that was resumed
// and a cluster's batches. A rebuild keeps both. It is for one goroutine.
type Running struct {
	reader *Reader
	moment time.Time

	// open has the files that were being written, once they have been needed.
	open     []harvestFile
	hasOpen  bool
	harvests map[string]int64
}

// A harvestFile is a file with the ID of its harvest, or 0 if that is not known.
type harvestFile struct {
	name     string
	imported bool
	harvest  int64
}

// RunningAt makes no query until one is needed.
func (r *Reader) RunningAt(moment time.Time) *Running {
	return &Running{reader: r, moment: moment, harvests: map[string]int64{}}
}

// Made reports whether one of the harvests made an answer.
func (r *Running) Made(ctx context.Context, a Answer) (bool, error) {
	if a.File.Imported && a.Time.Sub(r.moment).Abs() > importedCrawlReach {
		return false, nil
	}
	if !r.moment.Before(a.File.Earliest) && !r.moment.After(a.File.Latest) {
		return true, nil
	}
	if err := r.loadOpen(ctx); err != nil {
		return false, err
	}
	continuesSeries := func(open harvestFile) bool {
		if a.Time.After(r.moment) {
			return follows(a.WARC, open.name)
		}
		return follows(open.name, a.WARC)
	}
	if slices.ContainsFunc(r.open, continuesSeries) {
		return true, nil
	}
	if a.File.Imported {
		return false, nil
	}
	harvest, err := r.harvestOf(ctx, a.File)
	isOfHarvest := func(open harvestFile) bool { return !open.imported && open.harvest == harvest }
	return harvest != 0 && slices.ContainsFunc(r.open, isOfHarvest), err
}

// MadeEntry is Made for a caller that has only an entry.
func (r *Running) MadeEntry(ctx context.Context, e Entry) (bool, error) {
	answers, err := index.AllPrepared(ctx, r.reader.index, scanAnswer, index.SharedSQL(selectAnswers()+inNamedFile+` AND "offset" = $2`), e.WARC, e.Offset)
	if len(answers) == 0 {
		return false, err
	}
	return r.Made(ctx, answers[0])
}

// harvestAt selects the harvest of a collection's last run that began by some time.
func harvestAt(collection, micros string) string {
	return "coalesce((SELECT coalesce(resumes, runs.id) FROM runs WHERE runs.collection = " + collection +
		" AND started <= " + micros + " ORDER BY started DESC LIMIT 1), 0)"
}

func (r *Running) loadOpen(ctx context.Context) (err error) {
	if r.hasOpen {
		return nil
	}
	query := "SELECT name, imported, " + harvestAt("warcs.collection", "earliest") + " FROM warcs WHERE $1 BETWEEN earliest AND latest LIMIT 500"
	scan := func(row index.Row, f *harvestFile) error { return row.Scan(&f.name, &f.imported, &f.harvest) }
	r.open, err = index.AllPrepared(ctx, r.reader.index, scan, index.SharedSQL(query), r.moment.UnixMicro())
	r.hasOpen = err == nil
	return err
}

func (r *Running) harvestOf(ctx context.Context, file File) (int64, error) {
	if harvest, isKnown := r.harvests[file.Name]; isKnown {
		return harvest, nil
	}
	query := index.SharedSQL("SELECT " + harvestAt("$1", "$2"))
	harvests, err := index.AllPrepared(ctx, r.reader.index, index.Column[int64], query, file.Collection, file.Earliest.UnixMicro())
	if err != nil {
		return 0, err
	}
	r.harvests[file.Name] = harvests[0]
	return harvests[0], nil
}

// follows reports whether a file comes later in the same series as another. A second
// crawl under the same name begins its numbers again.
func follows(later, earlier string) bool {
	laterSeries, laterSerial := seriesOf(later)
	earlierSeries, earlierSerial := seriesOf(earlier)
	return laterSeries == earlierSeries && laterSerial > earlierSerial
}

// seriesOf returns a file's name less its date and serial number, and that number.
func seriesOf(name string) (series, serial string) {
	folder, base := path.Split(name)
	base = nameDate.ReplaceAllString(base, "")
	match := serialNumber.FindStringSubmatch(base)
	if match == nil {
		return name, ""
	}
	return folder + strings.Replace(base, match[0], "-", 1), match[1]
}
