// Package operator checks the orders that an operator gives, before they are stored.
package operator

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// ErrBadOrder marks the errors of an order itself.
var ErrBadOrder = errors.New("the order cannot be given")

type badOrder struct{ error }

func (b badOrder) Unwrap() []error { return []error{b.error, ErrBadOrder} }

// Give checks orders, puts them into their normal form, and stores all or none.
// Running harvests follow them within about a second. An order for one campaign
// need not name it if no other has run, or no other is running.
func Give(ctx context.Context, a *archivestore.Archive, given ...control.Order) ([]control.Order, error) {
	campaigns, err := a.Campaigns.All(ctx)
	if err != nil {
		return nil, err
	}
	given = slices.Clone(given)
	for i := range given {
		o := &given[i]
		switch o.Kind {
		case control.OrderPause, control.OrderStop, control.OrderSeed:
			err = checkForCampaign(o, campaigns)
		case control.OrderResume:
			if err := checkResume(ctx, a, o, campaigns); err != nil {
				return nil, err
			}
		case control.OrderUndo:
			if err := checkUndo(ctx, a, o); err != nil {
				return nil, err
			}
		default:
			err = checkForSite(o)
		}
		if err != nil {
			return nil, badOrder{err}
		}
	}
	return given, a.Orders.Add(ctx, given)
}

// FindCampaign returns the campaign with a name or, with none, the only one that it can mean.
func FindCampaign(campaigns []control.Campaign, name string) (control.Campaign, error) {
	var names []string
	var live []control.Campaign
	for _, c := range campaigns {
		if c.Name == name || name == "" && len(campaigns) == 1 {
			return c, nil
		}
		names = append(names, c.Name)
		if c.State.IsLive() {
			live = append(live, c)
		}
	}
	switch {
	case len(names) == 0:
		return control.Campaign{}, errors.New("no campaign has run in this archive; sheaf campaign run FILE starts one")
	case name != "":
		return control.Campaign{}, fmt.Errorf("there is no campaign %q; %s", name, suggest.Among(name, names))
	case len(live) == 1:
		return live[0], nil
	}
	return control.Campaign{}, fmt.Errorf("name the campaign: %s", strings.Join(names, ", "))
}

func checkForCampaign(o *control.Order, campaigns []control.Campaign) error {
	c, err := FindCampaign(campaigns, o.Campaign)
	if err != nil {
		return err
	}
	o.Campaign = c.Name
	switch {
	case o.Kind == control.OrderStop && !c.State.IsLive():
		err = fmt.Errorf("%s is not running", c.Name)
	case o.Kind == control.OrderSeed:
		_, err = seeds.Parse(o.Value)
	}
	return err
}

// checkResume lets a pause be lifted even from a campaign that is not running, for its next start.
func checkResume(ctx context.Context, a *archivestore.Archive, o *control.Order, campaigns []control.Campaign) error {
	c, err := FindCampaign(campaigns, o.Campaign)
	if err != nil {
		return badOrder{err}
	}
	o.Campaign = c.Name
	isPaused, err := a.Orders.IsPaused(ctx, c.Name)
	if err != nil || isPaused || c.State.IsLive() {
		return err
	}
	return badOrder{errors.New(CannotResume(c))}
}

// CannotResume explains that no order starts a campaign which has no process.
func CannotResume(c control.Campaign) string {
	return fmt.Sprintf("%s is not running (%s), and resume cannot start it; run sheaf campaign run with its file again", c.Name, c.State)
}

func checkForSite(o *control.Order) (err error) {
	o.Campaign = ""
	if o.Site != "" || o.Kind != control.OrderTrap {
		o.Site, err = weburl.ParseSite(o.Site)
		if err != nil {
			return err
		}
	}
	switch o.Kind {
	case control.OrderTrap:
		err = checkTrap(o)
	case control.OrderSlow:
		err = checkSlow(o)
	case control.OrderObey:
		if weburl.IsAddress(o.Site) {
			err = errors.New("robots rules belong to a host name, not to an IP address; name the site")
		}
	case control.OrderBlock:
	default:
		err = fmt.Errorf("there is no order %q", o.Kind)
	}
	if err == nil && strings.TrimSpace(o.Reason) == "" {
		err = errors.New("it applies to every later harvest, so say why with --reason")
	}
	return err
}

func checkSlow(o *control.Order) error {
	pause, err := duration.Parse(o.Value)
	if err != nil {
		return err
	}
	if pause <= 0 {
		return errors.New("the pause must be more than 0; sheaf campaign undo lifts an earlier order")
	}
	o.Value = duration.Format(pause)
	return nil
}

func checkTrap(o *control.Order) error {
	if weburl.IsShape(o.Value) {
		o.Value = weburl.ShapePattern(o.Value)
	}
	pattern, err := regexp.Compile(o.Value)
	if err == nil && pattern.MatchString("http://a.test/") && pattern.MatchString("https://b.example/") {
		err = errors.New("it matches every URL")
	}
	if err != nil {
		return fmt.Errorf(`the pattern %q: %w; write it like '/calendar/\d+', or paste one from sheaf report review`, o.Value, err)
	}
	return nil
}

func checkUndo(ctx context.Context, a *archivestore.Archive, o *control.Order) error {
	id, _ := strconv.ParseInt(o.Value, 10, 64) // 0 is no order's
	problem := fmt.Errorf("there is no order %q; sheaf report orders lists them", o.Value)
	for earlier, err := range a.Orders.After(ctx, max(0, id-1)) {
		switch {
		case err != nil:
			return err
		case earlier.ID == id && (earlier.Campaign != "" || earlier.Kind == control.OrderUndo):
			problem = fmt.Errorf("order %d (%s) cannot be undone; only trap, slow, block and obey can", id, earlier)
		case earlier.ID == id:
			o.Campaign = ""
			o.Site = earlier.Site
			o.Value = strconv.FormatInt(id, 10)
			problem = nil
		case earlier.Kind == control.OrderUndo && earlier.Value == o.Value:
			problem = fmt.Errorf("order %d was undone by order %d already", id, earlier.ID)
		}
	}
	if problem != nil {
		return badOrder{problem}
	}
	return nil
}
