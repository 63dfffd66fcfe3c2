package engine

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/endpoint"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/intake"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/orders"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// newCrawl builds the stages around a frontier, and continues with whatever that holds.
func newCrawl(h *harvest, queue *frontier.Frontier, writer *archivestore.Writer, r role) *crawl {
	w := &wiring{
		harvest: h,
		options: &h.plan.Options,
		crawl:   &crawl{role: r, frontier: queue, archive: writer},
		book:    orders.New(h.archive, h.plan.Options.Round.Campaign, h.plan.ExcludedSites),
	}
	w.buildStorage()
	w.buildScheduler()
	w.buildAdmission()
	w.buildRouter()
	w.buildDiscovery()
	w.buildPipeline()
	plugInAliases(w)
	plugInCandidates(w)
	plugInPatch(w)
	plugInBlocking(w)
	plugInGuesses(w)
	plugInFacets(w)
	plugInDeadLinks(w)
	plugInOrphans(w)
	plugInBrowser(w)
	w.orderRules()
	w.begin()
	return w.crawl
}

// A wiring holds the stages while they are put together. Each method needs the ones before it.
type wiring struct {
	harvest *harvest
	options *config.Options
	crawl   *crawl
	book    *orders.Book

	store         *storage.Store
	scope         *scope.Scope
	robots        admission.Robots
	quotas        *admission.Quotas
	hosts         *host.Store
	filter        *admission.LinkFilter
	intake        *intake.Router
	router        route.Router
	follower      *discovery.Follower
	entryPoints   *discovery.EntryPoints
	endpoints     *endpoint.Handler
	plain         *capture.Plain
	pages         *pipeline.Pages
	robotsHandler *pipeline.Robots
	dispatcher    *pipeline.Dispatcher
	// scopeRules come from the components that are plugged in.
	scopeRules admission.Chain
}

// remark is for the details of one site. A broad crawl has thousands, and leaves them to the log.
func (w *wiring) remark(text string) {
	if !w.options.Round.Broad {
		w.harvest.tally.Notice(text)
	}
}

func (w *wiring) buildStorage() {
	c := w.crawl
	counters := c.frontier.Counters.Progress()
	if counters.HarvestID.Value() == 0 {
		counters.Began.Set(time.Now().UnixMicro())
	}
	counters.HarvestID.Set(c.archive.HarvestID())

	var earlier control.Activity
	_ = json.Unmarshal(c.frontier.Notes.Activity().Load(), &earlier) // without a note, this is the first run
	c.monitor = progress.NewMonitor(earlier)
	c.failures = &progress.Failures{
		Monitor:   c.monitor,
		Notice:    w.harvest.tally.Notice,
		Progress:  counters,
		IsLastJob: func() bool { return c.frontier.Queue.Len() == 1 && c.role.hasEveryDomain() },
	}
	c.log = &storage.Log{Writer: c.archive.Log, Counters: []storage.Counter{c.monitor, w.harvest.tally}, IsResumed: c.role.isResumed}
	w.store = &storage.Store{
		Captures: c.archive.Captures,
		Logged:   c.archive.Log,
		Log:      c.log,
		Harvest:  job.Harvest{Began: time.UnixMicro(counters.Began.Value()), Collection: w.options.Collection, IsResumed: c.role.isResumed},
	}
}

func (w *wiring) buildScheduler() {
	c := w.crawl
	requests := &requestLog{log: c.log, tally: w.harvest.tally, remark: w.remark}
	fetching := w.harvest.plan.Fetch
	fetching.Policy = w.book
	fetching.Report = requests.report
	c.fetcher = fetch.New(fetching)
	c.scheduler = scheduler.New(c.frontier, scheduler.Options{
		MaxVisits:     w.options.HostsAtOnce,
		Connections:   w.options.Connections,
		MaxBackground: w.harvest.browser.pages,
		Delay:         w.options.Delay,
		LongVisits:    w.options.Round.Broad,
		Pace:          c.fetcher,
		IsDraining:    c.role.isDraining,
	})
}

func (w *wiring) buildAdmission() {
	c := w.crawl
	plan := w.harvest.plan
	w.scope = new(plan.Scope)
	w.scope.Roots = c.frontier.Roots
	w.scope.Refusal = w.book.Refusal
	w.robots = admission.Robots{Policy: plan.Robots, Orders: w.book}
	w.hosts = &host.Store{Notes: c.frontier.Notes, Policy: w.robots, Pace: c.fetcher}
	w.filter = &admission.LinkFilter{Scope: w.scope, Marks: c.frontier.Seen, Facts: c.frontier.Seen, Robots: w.robots}
	w.quotas = &admission.Quotas{
		Limits: plan.Limits,
		Usage:  c.frontier.Counters,
		Facts:  c.frontier.Seen,
		Stopped: func(stop crawllog.Stop) {
			c.archive.Log.NoteStop(stop)
			c.monitor.Stopped()
		},
	}
}

func (w *wiring) buildRouter() {
	c := w.crawl
	queue := &intake.Queue{Scheduler: c.scheduler, Progress: w.harvest.tally}
	links := &intake.Links{Filter: w.filter, Queue: queue, Log: c.log, SeedLeftOut: w.remark}
	seeds := &intake.Seeds{
		Links:      links,
		Scope:      w.scope,
		Ranks:      c.frontier.Origins,
		Facts:      c.frontier.Seen,
		KindOf:     func(seed *url.URL) job.Kind { return kindOfSeed(w.harvest.plan, seed) },
		TriesTwins: w.options.Round.Broad,
		Notice:     w.harvest.tally.Notice,
	}
	w.intake = &intake.Router{Queue: queue, Links: links, Seeds: seeds, Quotas: w.quotas}
	w.router = w.intake
	c.deliver = w.intake.Route
	if c.role.hasEveryDomain() {
		return
	}
	forwarder := &route.Forwarder{Local: w.intake, Send: c.role.part.Link.Send, Facts: c.frontier.Seen, MaxHops: w.scope.MaxHops}
	w.router = forwarder
	c.deliver = forwarder.Receive
	c.flushers = append(c.flushers, forwarder.Flush)
}

// kindOfSeed leaves a site's front page to be fetched, since that may announce its endpoint.
func kindOfSeed(plan *config.Plan, seed *url.URL) job.Kind {
	if plan.MayPull && (pullsOnly(plan) || pull.LooksLikeEndpoint(seed)) {
		return job.Pull
	}
	return job.Fetch
}

// pullsOnly reports whether a site that has an endpoint is not crawled as well.
func pullsOnly(plan *config.Plan) bool { return !plan.MayCrawl || plan.Selection.IsPartial() }

func (w *wiring) buildDiscovery() {
	c := w.crawl
	w.follower = &discovery.Follower{Router: w.router, Facts: c.frontier.Seen, Counters: c.frontier.Counters, Policy: w.robots, Log: c.log}
	w.entryPoints = &discovery.EntryPoints{
		Router:          w.router,
		Scope:           w.scope,
		MaxHops:         w.scope.MaxHops,
		TakesWholeHosts: w.options.Round.Broad && w.options.Patch == 0,
	}
}

func (w *wiring) buildPipeline() {
	c := w.crawl
	outcomes := &pipeline.Outcomes{
		Queue:     w.intake.Queue,
		Seeds:     w.intake.Seeds,
		Log:       c.log,
		Quotas:    w.quotas,
		Marks:     c.frontier.Seen,
		Progress:  c.frontier.Counters.Progress(),
		Reporters: []pipeline.Reporter{c.failures},
		Backoff:   c.fetcher.Backoff,
	}
	w.buildEndpoints(outcomes)
	outcomes.Reporters = append(outcomes.Reporters, w.endpoints.Puller)
	w.buildPages(outcomes)
	w.robotsHandler = &pipeline.Robots{
		Client:      c.fetcher,
		Store:       w.store,
		EntryPoints: w.entryPoints,
		Updater:     c.scheduler,
		Outcomes:    outcomes,
		Hosts:       w.hosts,
		Marks:       c.frontier.Seen,
		Router:      w.router,
	}
	w.dispatcher = &pipeline.Dispatcher{
		Quotas:   w.quotas,
		Handlers: map[job.Kind]pipeline.Handler{job.Fetch: w.pages, job.Pull: w.endpoints, job.ResumePull: w.endpoints},
		Robots:   w.robotsHandler,
		Outcomes: outcomes,
		Hosts:    w.hosts,
		Marks:    c.frontier.Seen,
		Orders:   w.book,
		Archive:  c.archive,
		MayFindEndpoint: func(j *job.Job) bool {
			beginsSite := w.options.Round.Broad && job.IsFrontPage(j.Target) && j.Outside == 0
			return w.harvest.plan.MayPull && (j.Seed || beginsSite)
		},
	}
	c.worker = w.dispatcher
}

func (w *wiring) buildEndpoints(outcomes *pipeline.Outcomes) {
	c := w.crawl
	plan := w.harvest.plan
	tally := w.harvest.tally
	w.endpoints = &endpoint.Handler{
		Finder: &endpoint.Finder{
			Fetcher:       c.fetcher,
			Announcements: c.archive.Pulls,
			SearchesSites: pullsOnly(plan),
			Updater:       c.scheduler,
			Seen:          c.frontier.Seen,
			Exclusions:    w.scope,
			Robots:        w.robots,
		},
		Puller: &endpoint.Puller{
			Selection:  plan.Selection,
			Fetcher:    c.fetcher,
			Archive:    c.archive,
			Store:      w.store,
			Updater:    c.scheduler,
			Scope:      w.scope,
			Robots:     w.robots,
			Quotas:     w.quotas,
			Hosts:      w.hosts,
			Seen:       c.frontier.Seen,
			Router:     w.router,
			IsDraining: c.role.isDraining,
			Progress:   tally,
			Monitor:    c.monitor,
			Notice:     tally.Notice,
			Remark:     w.remark,
		},
		MayCrawl: plan.MayCrawl,
		Updater:  c.scheduler,
		Outcomes: outcomes,
		Failures: c.failures,
		Notice:   tally.Notice,
	}
}

func (w *wiring) buildPages(outcomes *pipeline.Outcomes) {
	c := w.crawl
	isListed := func(u *url.URL) (listed bool) {
		key := job.KeyOf(u)
		c.scheduler.Update(func() { listed = c.frontier.Seen.Mark(key).Has(frontier.Listed) })
		return listed
	}
	w.plain = &capture.Plain{
		Client:   c.fetcher,
		Archive:  c.archive.Captures,
		Harvest:  w.store.Harvest,
		Full:     w.options.Full,
		IsListed: isListed,
		Notice:   w.harvest.tally.Notice,
	}
	w.pages = &pipeline.Pages{
		Capturer:  w.plain,
		Robots:    w.robots,
		Store:     w.store,
		Parser:    discovery.NewParser(),
		Follower:  w.follower,
		Endpoints: w.endpoints,
		Updater:   c.scheduler,
		Outcomes:  outcomes,
		Quotas:    w.quotas,
		Hosts:     w.hosts,
		Router:    w.router,
		Sizes:     c.archive.Log,
		Monitor:   c.monitor,
		Slots:     pipeline.NewWorkSlots(),
	}
}

// orderRules makes the chain that a job passes before it is captured.
func (w *wiring) orderRules() {
	first := admission.Chain{admission.RejectDamaged, admission.RejectExcluded(w.scope)}
	last := admission.Chain{
		w.quotas.RejectExhausted,
		admission.RejectBlockedServer(w.book),
		admission.RejectGivenUpHost,
		admission.RejectDisallowed(w.robots, w.crawl.frontier.Seen),
	}
	w.dispatcher.Admission = slices.Concat(first, w.scopeRules, last)
}

// begin enters the current step, and tells the user where the crawl stands.
func (w *wiring) begin() {
	c := w.crawl
	counters := c.frontier.Counters.Progress()
	c.orders = &orderFollower{book: w.book, scheduler: c.scheduler, router: w.router, lastSeedOrder: counters.LastSeedOrder}
	c.steps = &steps{
		quotas:    w.quotas,
		origins:   c.frontier.Origins,
		done:      counters.StepsDone,
		monitor:   c.monitor,
		beginStep: c.archive.Log.BeginStep,
		announce:  w.harvest.tally.Notice,
	}
	if part := c.role.part; part != nil {
		// The harvest's supervisor adds the seeds of orders, and announces the steps.
		c.steps.announce = func(string) {}
		c.steps.catchUp(part.StepsDone)
	} else {
		c.orders.seedsAfter = w.options.Round.AddedAfter
		w.announceResumption()
	}
	c.steps.enter()
}

func (w *wiring) announceResumption() {
	c := w.crawl
	if !c.role.isResumed {
		return
	}
	queued := c.frontier.Queue.Len()
	text := fmt.Sprintf("resuming harvest %d of %s: %d URLs are done and %d are queued",
		c.archive.HarvestID(), w.store.Harvest.Began.Format(time.DateTime), c.frontier.Counters.Progress().Settled.Value(), queued)
	origin, _, _ := c.frontier.Origins.Next()
	if item, found := c.frontier.Queue.Head(origin, nil); found {
		text += ", from " + job.Decode(item.Entry).URL
	}
	w.harvest.tally.Notice(text + "; the summary will count this run, and sheaf report the whole harvest")
	w.harvest.tally.Advanced(0, int(queued))
}
