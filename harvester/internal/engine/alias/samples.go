package alias

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

const (
	// Sites on one platform may share a front page, so another name needs this many more equal pages.
	proofsNeeded = 2
	// Each pending sample costs a lookup for every page.
	maxPending = 2 * proofsNeeded
	// After a pause of this length, the other origin's page has been committed.
	commitInterval = 900 * time.Millisecond
)

// Inspect implements pipeline.Inspector. It may make the host an alias.
func (d *Detector) Inspect(ctx context.Context, j *job.Job, h *host.Host, page *discovery.Page) error {
	isHTML := format.IsHTML(format.Essence(page.Header.Get("Content-Type")))
	if !isHTML || page.Status != http.StatusOK || j.Part || j.Outside > 0 {
		return nil
	}
	if job.IsFrontPage(j.Target) {
		return d.inspectFrontPage(ctx, j, h, page)
	}
	return d.inspectSample(ctx, j, h, page)
}

func digestOf(page *discovery.Page) string { return fmt.Sprintf("sha256:%x", page.SHA256) }

// inspectSample compares a page of a suspected alias, and those that are pending, with the other origin's.
func (d *Detector) inspectSample(ctx context.Context, j *job.Job, h *host.Host, page *discovery.Page) error {
	var suspicion *host.Suspicion
	var samples []host.Sample
	d.Updater.Update(func() {
		suspicion = h.State.Suspected
		if suspicion == nil || digestOf(page) == suspicion.FrontDigest {
			return
		}
		samples = slices.Concat(suspicion.Pending, []host.Sample{{Target: j.Target.RequestURI(), Digest: digestOf(page)}})
		suspicion.Pending = nil
	})
	for _, sample := range samples {
		other, err := d.loggedDigest(context.WithoutCancel(ctx), h, suspicion.Of+sample.Target)
		if err != nil {
			return err
		}
		d.Updater.Update(func() { d.weigh(h, suspicion, sample, other) })
	}
	return nil
}

// weigh compares a sample with the other origin's digest, which is "" if it has none yet.
func (d *Detector) weigh(h *host.Host, suspicion *host.Suspicion, sample host.Sample, other string) {
	switch {
	case h.State.Suspected != suspicion:
		// An earlier sample has decided.
	case other == "":
		if len(suspicion.Pending) < maxPending {
			suspicion.Pending = append(suspicion.Pending, sample)
		}
	case other != sample.Digest:
		h.State.Suspected = nil
	default:
		suspicion.Proofs++
		if suspicion.Proofs == proofsNeeded {
			d.makeAlias(h, suspicion.Of)
		}
	}
}

// loggedDigest commits first if the other origin's page may be too new to be visible.
func (d *Detector) loggedDigest(ctx context.Context, h *host.Host, address string) (string, error) {
	digest, err := d.Log.CapturedDigest(ctx, address)
	if digest != "" || err != nil {
		return digest, err
	}
	if d.Delay >= commitInterval || h.HasForcedCommit.Swap(true) {
		return "", nil
	}
	if err := d.Commit(ctx); err != nil {
		return "", err
	}
	return d.Log.CapturedDigest(ctx, address)
}
