// Command sheaf serves websites over OAI-PMH and harvests them into WARC files.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/version"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// failure is an error of the work, where any other is one of the command line.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// aboutSheaf is the group that also gets cobra's own commands.
const aboutSheaf = "About Sheaf"

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sheaf",
		Short: "Serve websites over OAI-PMH, and harvest them into WARC files",
		Example: `  sheaf demo
  sheaf serve ./public
  sheaf harvest https://example.org/ --archive ./archive
  sheaf browse --archive ./archive`,
		Version:           version.Number,
		DisableAutoGenTag: true,
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	addGroup(root, "To see how it works", demoCommand())
	addGroup(root, "For webmasters", serveCommand(), checkCommand(), forgetCommand(), pluginsCommand(), loadtestCommand())
	addGroup(root, "For archivists", harvestCommand(), campaignCommand(), reportCommand(), whyCommand(), reviewCommand(),
		importCommand(), verifyCommand(), indexCommand(), clusterCommand(), workerCommand())
	addGroup(root, "For curators", collectionCommand(), closeCommand(), reopenCommand(), describeCommand(), signaturesCommand())
	addGroup(root, "For readers and researchers", browseCommand(), searchCommand(), exportCommand())
	addGroup(root, "For running a Caddyfile", caddyCommands()...)
	addGroup(root, aboutSheaf, versionCommand(), manpageCommand())
	addOwnHelp(root)
	explainMistakes(root)
	return root
}

func main() {
	command, err := rootCommand().ExecuteC()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "sheaf:", printable.Text(err.Error()))
	if _, failed := errors.AsType[failure](err); failed {
		os.Exit(exitFailed)
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	os.Exit(exitUsage)
}

// work runs fn until Ctrl-C or SIGTERM ends its context. A second one kills.
func work(fn func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	if err := fn(ctx); err != nil {
		return failure{err}
	}
	return nil
}
