// Package readingroom runs the web server of sheaf browse.
package readingroom

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/search"
)

const shutdownGrace = 2 * time.Second

// Options need Listen and Log. Serve sets LoopbackOnly, and Search if it is nil.
type Options struct {
	browse.Options
	Listen string
	// Ready is told where the server listens.
	Ready func(address string)
}

// Serve keeps the search index up to date and answers until ctx ends. An archive
// whose search index cannot be opened is still replayed.
func Serve(ctx context.Context, a *archive.Archive, o Options) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	if o.LoopbackOnly = listener.Addr().(*net.TCPAddr).IP.IsLoopback(); !o.LoopbackOnly && o.Users == "" {
		o.Log.Warn("anyone who can reach this address can read the whole archive; --users requires a login", "listen", o.Listen)
	}
	if isShared := o.BaseURL != "" || !o.LoopbackOnly; isShared && (o.BaseURL == "" || o.ReplayDomain == "") {
		o.Log.Warn("readers on other machines get pages in a sandbox, where many applications break; give both --base-url and --replay-domain")
	}
	var updater *follower
	if o.Search != nil {
		o.Log.Debug("the workers keep the search index up to date")
	} else if x, err := search.Open(ctx, a); err != nil {
		o.Log.Error("there will be no search", "error", err)
	} else {
		defer x.Close()
		updater = newFollower(x)
		o.Search = updater
	}
	handler, err := browse.New(a, o.Options)
	if err != nil {
		return err
	}
	defer handler.Close()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if updater != nil {
		background.Go(func() {
			updater.Run(ctx, search.UpdateOptions{}, func(err error) { o.Log.Warn("the search index is not being kept up to date", "error", err) })
		})
	}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
	}
	background.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // it only reads
		}
	})
	o.Ready(listener.Addr().String())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
