package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

func collectionCommand() *cobra.Command {
	var at place
	var about collection.About
	var asJSON bool
	command := &cobra.Command{
		Use:   "collection [NAME] --archive DIR",
		Short: "Describe a collection, or list them",
		Long: `Set a collection's title, description, curator and rights. "sheaf browse" shows them,
and exports include them. A field that you omit is unchanged, and "" clears it.

Without those flags, show the collection. Without NAME, list all collections.`,
		Example: `  sheaf collection katrina --archive ./archive --title "Hurricane Katrina" --rights "For research only"
  sheaf collection --archive ./archive`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			given := func(flag string, text *string) *string {
				if command.Flags().Changed(flag) {
					return text
				}
				return nil
			}
			edit := collection.Edit{
				Title: given("title", &about.Title), Description: given("description", &about.Description),
				Curator: given("curator", &about.Curator), Rights: given("rights", &about.Rights),
			}
			isEdit := edit != collection.Edit{}
			if len(names) == 0 && isEdit {
				return errors.New("name the collection to describe; sheaf collection --archive DIR lists them")
			}
			if len(names) == 0 {
				return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error { return listCollections(ctx, h.Archive, asJSON) })
			}
			edit.Name = names[0]
			if err := edit.Validate(); err != nil {
				return err
			}
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				if isEdit {
					if err := collection.Describe(ctx, h.Archive, edit); err != nil {
						return err
					}
				}
				return showCollection(ctx, h.Archive, edit.Name, isEdit, asJSON)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.StringVar(&about.Title, "title", "", "the `TEXT` of the title that readers see")
	flags.StringVar(&about.Description, "description", "", "`TEXT` that says what the collection contains")
	flags.StringVar(&about.Curator, "curator", "", "the `NAME` of the person or department responsible")
	flags.StringVar(&about.Rights, "rights", "", "`TEXT` that says how the collection may be used")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func listCollections(ctx context.Context, a *archive.Archive, asJSON bool) error {
	all, err := collection.All(ctx, a)
	if err != nil {
		return err
	}
	return printResult(asJSON, append([]collection.Collection{}, all...), console.Collections(all))
}

func showCollection(ctx context.Context, a *archive.Archive, name string, isEdited, asJSON bool) error {
	all, err := collection.All(ctx, a)
	if err != nil {
		return err
	}
	shown := collection.Collection{Name: name}
	var others []string
	for _, c := range all {
		if c.Name == name {
			shown = c
		} else {
			others = append(others, c.Name)
		}
	}
	advice := "the archive has no other collection"
	if len(others) > 0 {
		advice = suggest.Among(name, others)
	}
	switch {
	case !isEdited && len(others) == len(all):
		return fmt.Errorf("there is no collection %q; %s", name, advice)
	case isEdited && shown.Files == 0:
		console.NewDisplay(os.Stderr).Notice(fmt.Sprintf("%q has no captures yet; harvest or import into it with --collection, or if the name is mistyped: %s", name, advice))
	}
	return printResult(asJSON, shown, console.Collection(shown))
}
