package main

import (
	"context"
	"errors"
	"fmt"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/internal/cli/date"
	"github.com/sheaf-archive/sheaf/internal/cli/flagvalue"
)

func closeCommand() *cobra.Command {
	var at place
	var reason string
	var until date.Date
	var exact, dryRun bool
	command := &cobra.Command{
		Use:   "close URL --archive DIR --reason TEXT",
		Short: "Take down URLs: hide them from replay, search, reports and exports",
		Long: `Close every URL that starts with URL, which hides its past and future captures. The
closure is stored in the archive and takes effect at once, even in a running
"sheaf browse". Nothing is deleted.

URL may also be a replay link or *.DOMAIN, and the scheme is optional.
"sheaf report closures" lists what is closed.`,
		Example: `  sheaf close example.org/staff/ --archive ./archive --reason "complaint 2026-14"
  sheaf close https://example.org/results.pdf --exact --until 2099-01-01 --archive ./archive --reason embargo`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			decision, err := newDecision(args[0], reason, until)
			if err != nil {
				return err
			}
			if exact && decision.Target.Scope == access.ScopeDomain {
				return errors.New("--exact closes one page, but *. means a whole domain; give only one of them")
			}
			if exact {
				decision.Target.Scope = access.ScopeExact
			}
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				return closeTarget(ctx, h.Archive, decision, dryRun)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.StringVar(&reason, "reason", "", "the reason, as `TEXT` for the archive's records; readers never see it")
	flags.BoolVar(&exact, "exact", false, "close only this page")
	flags.Var(flagvalue.Date(&until, date.Parse), "until", "end the closure at the start of this day, or at this time (an embargo)")
	flags.BoolVar(&dryRun, "dry-run", false, "only show how many captures match")
	return command
}

func reopenCommand() *cobra.Command {
	var at place
	var reason string
	command := &cobra.Command{
		Use:     "reopen URL --archive DIR --reason TEXT",
		Short:   "Make closed URLs available again",
		Long:    "Lift the closures that were made for URL. Other closures stay in force, even if they also cover it.",
		Example: `  sheaf reopen example.org/staff/ --archive ./archive --reason "complaint withdrawn"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			decision, err := newDecision(args[0], reason, date.Date{})
			if err != nil {
				return err
			}
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				return reopenTarget(ctx, h.Archive, decision)
			})
		},
	}
	at.addFlags(command.Flags())
	command.Flags().StringVar(&reason, "reason", "", "the reason, as `TEXT` for the archive's records; readers never see it")
	return command
}

func newDecision(address, reason string, until date.Date) (access.Decision, error) {
	target, err := access.ParseTarget(address)
	if err != nil {
		return access.Decision{}, err
	}
	if reason == "" {
		return access.Decision{}, errors.New("say why with --reason TEXT, which is kept in the archive's records")
	}
	decision := access.Decision{Target: target, Reason: reason, Until: until.First(), User: currentUser()}
	return decision, decision.Validate()
}

// currentUser is empty if the system does not know the name.
func currentUser() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}

func closeTarget(ctx context.Context, a *archive.Archive, decision access.Decision, dryRun bool) error {
	matches, err := decision.Target.Count(ctx, a)
	if err != nil {
		return err
	}
	fmt.Println(console.Matches(matches, decision.Target))
	if dryRun {
		return nil
	}
	earlier, err := closuresOf(ctx, a, decision.Target)
	if err != nil {
		return err
	}
	if err := access.Close(ctx, a, decision); err != nil {
		return fmt.Errorf("nothing was closed: %w", err)
	}
	_, err = fmt.Println(console.Closed(decision, earlier))
	return err
}

func reopenTarget(ctx context.Context, a *archive.Archive, decision access.Decision) error {
	lifted, err := access.Reopen(ctx, a, decision)
	if err != nil {
		return err
	}
	remaining, err := closuresOf(ctx, a, lifted[0].Target)
	if err != nil {
		return err
	}
	_, err = fmt.Println(console.Reopened(lifted, remaining))
	return err
}

// closuresOf returns those in force that have a URL in common with a target.
func closuresOf(ctx context.Context, a *archive.Archive, target access.Target) ([]access.Decision, error) {
	history, err := access.History(ctx, a)
	var found []access.Decision
	for _, d := range history {
		if d.InForce() && d.Target.Overlaps(target) {
			found = append(found, d)
		}
	}
	return found, err
}
