package harvester_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func bothWays(t *testing.T, test func(*origin, harvester.Options)) {
	t.Helper()
	t.Run("by value", func(t *testing.T) { test(newOrigin(t), harvester.Options{}) })
	t.Run("by reference", func(t *testing.T) { test(newOrigin(t), harvester.Options{ByReference: true}) })
}

func TestASecondRunBringsOnlyWhatChanged(t *testing.T) {
	bothWays(t, func(o *origin, options harvester.Options) {
		o.harvest(options, "5 new")
		o.harvest(options, "")
		o.wantAsked("", 4)
		o.wantAsked("from=2020-01-10T12%3A00%3A00Z", 1)

		o.set(func() { o.put("a", "edited"); o.put("b", ""); o.put("c", "content of c"); o.put("f", "added") })
		o.harvest(options, "1 new, 1 changed, 1 unchanged, 1 deleted")
		o.wantAsked("/c", 0)
		o.wantRecords("revisit", 1)

		options.Full = true
		o.harvest(options, "5 unchanged")
		o.wantRecords("revisit", 6)
		o.wantArchiveEqualsSite()
	})
}

func TestAnEditDuringTheHarvestIsFoundAndTheOverlapStoresNothing(t *testing.T) {
	bothWays(t, func(o *origin, options harvester.Options) {
		o.set(func() {
			o.tamper = func(request string, _ *httptest.ResponseRecorder) {
				if strings.Contains(request, "resumptionToken") {
					o.put("a", "edited after it was sent")
					o.put("e", "edited before it is sent")
					o.tamper = nil
				}
			}
		})
		o.harvest(options, "5 new")
		o.harvest(options, "1 changed, 1 unchanged")
		o.wantAsked("from=2020-01-10T12%3A00%3A00Z", 1)
		o.wantRecords("metadata", 6)
		o.wantArchiveEqualsSite()
	})
}

func TestAServerWithDaysGetsDatesOnly(t *testing.T) {
	o := newOrigin(t)
	o.set(func() { o.granularity = oaipmh.Days; o.put("a", "morning") })
	o.harvest(harvester.Options{}, "5 new")
	o.set(func() { o.put("a", "evening") })
	o.harvest(harvester.Options{}, "1 changed")
	o.harvest(harvester.Options{Until: oaipmh.NewDatestamp(day(11), oaipmh.Seconds)}, "1 unchanged")
	o.wantAsked("from=2020-01-10&until=2020-01-11", 1)
	o.wantArchiveEqualsSite()
}

func TestRunsLimitedByDatesSkipNothingForGood(t *testing.T) {
	type step struct {
		options harvester.Options
		want    string
	}
	for name, steps := range map[string][]step{
		"from":                  {{harvester.Options{From: on(4)}, "2 new"}, {want: "3 new, 2 unchanged"}},
		"until":                 {{harvester.Options{Until: on(2)}, "2 new"}, {want: "3 new"}},
		"a window":              {{harvester.Options{From: on(2), Until: on(3)}, "2 new"}, {want: "3 new, 2 unchanged"}},
		"a gap after the mark":  {{harvester.Options{Until: on(1)}, "1 new"}, {harvester.Options{From: on(4)}, "2 new"}, {want: "2 new, 2 unchanged"}},
		"until, in the future":  {{harvester.Options{Until: on(30)}, "5 new"}},
		"until before the mark": {{want: "5 new"}, {harvester.Options{Until: on(2)}, "2 unchanged"}, {want: ""}},
		"a set":                 {{harvester.Options{Set: "name:a"}, "1 new"}, {harvester.Options{Set: "name:a"}, ""}, {want: "4 new, 1 unchanged"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOrigin(t)
			for _, step := range steps {
				o.harvest(step.options, step.want)
			}
			o.set(func() { o.put("f", "later") })
			o.harvest(harvester.Options{}, "1 new")
			o.wantArchiveEqualsSite()
		})
	}
}

func TestANewStateLeadsToAFullComparison(t *testing.T) {
	bothWays(t, func(o *origin, options harvester.Options) {
		o.harvest(options, "5 new")
		o.set(func() {
			o.stateID = "two"
			delete(o.files, base+"/a")
			o.files[base+"/b"] = version{content: "edited, with an old date", stamp: day(2)}
		})
		o.harvest(harvester.Options{From: on(9)}, "") // which must not settle the matter
		o.harvest(options, "1 changed, 3 unchanged, 1 deleted")
		o.harvest(options, "")
		o.wantArchiveEqualsSite()
	})
}

func TestAbsenceIsCheckedBeforeItCountsAsDeletion(t *testing.T) {
	o := newOrigin(t)
	o.harvest(harvester.Options{}, "5 new")
	o.harvest(harvester.Options{Full: true, Set: "name:b"}, "1 unchanged")
	o.wantAsked("GetRecord", 0)
	o.set(func() {
		o.tamper = func(request string, reply *httptest.ResponseRecorder) {
			if strings.Contains(request, "ListRecords") {
				replaceIn(reply, "<record><header><identifier>"+base+"/a<", "<skipped><header><identifier>"+base+"/a<")
				if strings.Contains(reply.Body.String(), "<skipped>") {
					reply.Body = bytes.NewBufferString(strings.Replace(reply.Body.String(), "</record>", "</skipped>", 1))
				}
			}
		}
	})
	o.harvest(harvester.Options{Full: true}, "5 unchanged")
	o.wantAsked("GetRecord", 1)
	o.wantArchiveEqualsSite()
}

func TestAnInterruptedHarvestGoesOn(t *testing.T) {
	bothWays(t, func(o *origin, options harvester.Options) {
		ctx, interrupt := context.WithCancel(o.t.Context())
		stopping := options
		stopping.Progress = func(p harvester.Progress) {
			if p.New == 3 {
				interrupt()
			}
		}
		if got := o.run(ctx, stopping); !strings.Contains(got, "error: interrupted") {
			o.t.Fatalf("got %q, want an interruption", got)
		}
		o.set(func() { o.put("a", "edited during the break") })
		if got := o.run(o.t.Context(), options); strings.Contains(got, "error") {
			o.t.Fatal(got)
		}
		o.wantNotice("resuming an interrupted harvest at record")
		if first := o.asked("ListRecords")[0]; !strings.Contains(first, "resumptionToken") {
			o.t.Errorf("it went on with %s, want its token", first)
		}
		o.wantRecords("metadata", 6)
		o.wantArchiveEqualsSite()
	})
}

func TestFromARepositoryOfMetadataTheMetadataIsKept(t *testing.T) {
	o := newOrigin(t)
	o.set(func() { o.prefixes = []string{crate.PrefixHeaders, crate.PrefixDC, "mods"} })
	o.harvest(harvester.Options{}, "5 new")
	o.set(func() { o.put("a", "retitled"); o.put("b", "") })
	o.harvest(harvester.Options{}, "1 changed, 1 deleted")
	o.harvest(harvester.Options{Full: true}, "4 unchanged")
	o.wantRecords("metadata", 7)
	var got []string
	for _, r := range testkit.Records(t, o.archive) {
		if strings.Contains(r.Block, "<dc:title>retitled") || strings.Contains(r.Block, "deleted") {
			got = append(got, r.URL())
		}
	}
	const address = base + "/oai?verb=GetRecord&identifier=http%%3A%%2F%%2Fsite.test%%2F%s&metadataPrefix=mods"
	if want := fmt.Sprintf(address+" "+address, "a", "b"); strings.Join(got, " ") != want {
		t.Errorf("stored under %s, want %s", got, want)
	}

	o.set(func() { o.prefixes = append(o.prefixes, crate.PrefixDIDL) })
	o.harvest(harvester.Options{}, "4 new")
	o.wantArchiveEqualsSite()
}
