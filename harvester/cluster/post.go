package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// A turn also ends once it has so much to hand over.
	mostLetters, mostBytes = 200_000, 4 << 30
	// When a turn must end, its requests get so long to.
	grace          = 10 * time.Second
	noticesInATurn = 100
	mailAtOnce     = 64
)

// A post is the engine.Link of one turn. It decides when the turn ends.
type post struct {
	*turn
	began     time.Time
	leastRoom int64
	// isOver lets the turn's requests end, and isUrgent cuts them off after a while.
	isOver, isUrgent, isStopped atomic.Bool

	// taken has the IDs of the mail that has been read. Only Receive sets it and failure.
	taken   []int64
	failure error

	mu      sync.Mutex
	box     outbox
	figures figures
	unsaid  int
}

func newPost(t *turn, leastRoom int64) *post {
	p := &post{turn: t, began: time.Now(), leastRoom: leastRoom, taken: []int64{}}
	p.isStopped.Store(t.IsStopping)
	return p
}

func (p *post) IsDraining() bool { return p.isOver.Load() || p.isUrgent.Load() || p.isStopped.Load() }
func (p *post) IsStopped() bool  { return p.isStopped.Load() }

func (p *post) Send(l route.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.box.add(l); p.box.count >= mostLetters {
		p.isOver.Store(true)
	}
}

// Receive remembers its error, since the crawl may have ended meanwhile and not ask.
func (p *post) Receive(take func(route.Message) error) error {
	if p.failure == nil {
		p.failure = p.receive(take)
	}
	return p.failure
}

// news is how a turn's round stands.
type news struct{ IsWanted, IsStopping, HasMail bool }

func (p *post) receive(take func(route.Message) error) error {
	p.mu.Lock()
	live := figures{Activity: p.figures.Activity, Progress: p.figures.Progress}
	p.mu.Unlock()
	n, isClaimed, err := row[news](p.Cluster, `UPDATE batches SET live = $5, url_rate = $8, trouble = '' FROM rounds WHERE id = round AND `+isOurs+` RETURNING wanted_until > now() AND run = $6,
		stopping, EXISTS (SELECT FROM mail WHERE round = $1 AND batch = $2 AND id != ALL ($7))`, p.fence(live, p.Run, p.taken, live.Activity.URLRate)...)
	if err != nil {
		return err
	} else if !isClaimed {
		return errNotOurs
	}
	if n.IsStopping {
		p.isStopped.Store(true)
	}
	if n.IsStopping || !n.IsWanted {
		p.isUrgent.Store(true)
	}
	if time.Since(p.began) > p.Turn || live.Progress.Bytes > mostBytes || p.checkRoom(p.leastRoom) != nil {
		p.isOver.Store(true)
	}
	for n.HasMail {
		mail, err := rows[delivery](p.Cluster, "SELECT id, letters FROM mail WHERE round = $1 AND batch = $2 AND id != ALL ($3) ORDER BY id LIMIT $4", p.Round, p.Batch, p.taken, mailAtOnce)
		for i := 0; i < len(mail) && err == nil; i++ {
			p.taken, err = append(p.taken, mail[i].ID), mail[i].open(take)
		}
		if n.HasMail = len(mail) == mailAtOnce; err != nil {
			return err
		}
	}
	return nil
}

// cutInTime has a goroutine of its own, since Receive waits while the database is down.
func (p *post) cutInTime(ctx context.Context, cut context.CancelFunc) {
	defer cut()
	for calm := time.Now(); !p.isAboutToExpire() && time.Since(calm) < grace && wait.For(ctx, min(p.beat(), 100*time.Millisecond)) == nil; {
		if p.draining.Err() != nil {
			p.isUrgent.Store(true)
		}
		if !p.isUrgent.Load() {
			calm = time.Now()
		}
	}
}

func (p *post) notice(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.figures.Notices) < noticesInATurn {
		p.figures.Notices = append(p.figures.Notices, text)
	} else {
		p.unsaid++
	}
}

func (p *post) progressed(progress harvester.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.metrics.progressed(p.figures.Progress.Summary, progress.Summary)
	p.figures.Progress = progress
}

func (p *post) watch(a control.Activity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.figures.Activity = a
}

// report returns the figures of a turn that has ended.
func (p *post) report(ending engine.PartResult) figures {
	f := p.figures
	f.Progress.Summary, f.Verdict = ending.Summary, ending.Verdict
	f.Progress.Outstanding, f.Activity.Visiting, f.Activity.URLRate, f.Activity.ByteRate = 0, 0, 0, 0
	if p.unsaid > 0 {
		f.Notices = append(f.Notices, fmt.Sprintf("and %d more; see sheaf report failed", p.unsaid))
	}
	return f
}
