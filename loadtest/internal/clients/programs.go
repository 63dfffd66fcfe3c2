package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/loadtest/internal/child"
)

// run starts a program in a new folder under scratch, which the caller clears.
func run(ctx context.Context, scratch, program string, args ...string) (dir string, stdout []byte, took time.Duration, err error) {
	if err = os.MkdirAll(scratch, 0o700); err == nil {
		dir, err = os.MkdirTemp(scratch, "")
	}
	if err != nil {
		return "", nil, 0, err
	}
	var stderr bytes.Buffer
	cmd := child.Command(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	began := time.Now()
	if stdout, err = cmd.Output(); err != nil {
		err = fmt.Errorf("%s: %w: %.300s", filepath.Base(program), err, strings.TrimSpace(stderr.String()))
	}
	return dir, stdout, time.Since(began), err
}

// Wget saves a site's files, and with toWARC also a WARC file.
func Wget(address, scratch string, toWARC bool) Harvest {
	const saved, brokenLinks = "files", 8
	site := "http://" + address + "/"
	// By itself it would follow links to other ports of the same host.
	args := []string{"--no-config", "--no-proxy", "--no-hsts", "--quiet", "--recursive", "--level=inf", "--execute=robots=off", "--tries=1",
		"--accept-regex=^" + regexp.QuoteMeta(site), "--directory-prefix=" + saved, site}
	if toWARC {
		args = append(args, "--warc-file=site")
	}
	return func(ctx context.Context) (outcome Outcome, err error) {
		dir, _, took, err := run(ctx, scratch, "wget", args...)
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != brokenLinks) {
			return outcome, err
		}
		outcome.Took = took
		err = filepath.WalkDir(filepath.Join(dir, saved), func(_ string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			info, err := entry.Info()
			if err == nil {
				outcome.Items, outcome.Bytes = outcome.Items+1, outcome.Bytes+info.Size()
			}
			return err
		})
		return outcome, err
	}
}

// Sheaf runs "sheaf harvest" into a new archive, without pauses or a browser.
func Sheaf(program, address, scratch string) Harvest {
	return func(ctx context.Context) (Outcome, error) {
		_, stdout, took, err := run(ctx, scratch, program, "harvest", "http://"+address+"/", "--archive", "archive",
			"--delay", "0", "--connections", "4", "--robots", "ignore", "--max-file-size", "0", "--browser", "never", "--connect-to", "*="+address, "--json")
		var summary harvester.Summary
		if err == nil {
			err = json.Unmarshal(stdout, &summary)
		}
		return Outcome{Items: summary.New + summary.Unchanged, Bytes: summary.Received, Took: took}, err
	}
}
