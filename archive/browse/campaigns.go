package browse

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

const listedOrders = 20

type campaignsPage struct {
	Campaigns []campaign
	Orders    []control.Order
	Now       time.Time
}

// A campaign has the round of its common seeds, if they have had one or will, apart from those of its sites.
type campaign struct {
	control.Campaign
	Common *shownRound
	Sites  []control.Round
}

type shownRound struct {
	control.Round
	DryRun bool
}

// campaigns is the live page, which its script fetches again and again.
func (v *visit) campaigns() error {
	all, err := archivestore.Of(v.archive).ShownCampaigns(v.ctx)
	if err != nil {
		return err
	}
	p := campaignsPage{Now: time.Now()}
	for _, c := range all {
		p.Campaigns = append(p.Campaigns, v.openPartOf(c))
	}
	slices.SortStableFunc(p.Campaigns, func(a, b campaign) int {
		rank := map[bool]int{false: 1}
		return rank[a.State.IsLive()] - rank[b.State.IsLive()]
	})
	for o, err := range archivestore.Of(v.archive).Orders.Latest(v.ctx, listedOrders) {
		if err != nil {
			return err
		} else if !v.namesClosed(strings.NewReplacer(`\`, "", "^", "", "$", "").Replace(o.String()) + " " + o.Reason) {
			p.Orders = append(p.Orders, o)
		}
	}
	return render(v, http.StatusOK, "campaigns", p)
}

func (v *visit) openPartOf(c control.Campaign) campaign {
	shown := campaign{Campaign: c.Without(v.namesClosed)}
	for _, round := range shown.Rounds {
		if round.Site != "" {
			shown.Sites = append(shown.Sites, round)
		} else if len(c.Rounds) == 1 || !round.Began.IsZero() {
			shown.Common = &shownRound{Round: round, DryRun: c.DryRun}
		}
	}
	return shown
}

func (v *visit) namesClosed(text string) bool { return v.finder.Closed.Mentioned(text, time.Now()) }
