// Package errands lets a command ask the server that holds a state folder to
// change it. They talk through files in that folder, so it takes no port, and
// only someone who may write there can ask.
package errands

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	requestSuffix, replySuffix = ".request", ".reply"
	serverPause, clientPause   = 500 * time.Millisecond, 50 * time.Millisecond
	patience                   = 2 * time.Minute
)

// Request asks to forget a path or else what a glob matches, or to undo that.
type Request struct {
	Path []byte `json:"path"` // which need not be UTF-8
	Glob string `json:"glob"`
	Undo bool   `json:"undo"`
}

type reply struct {
	Done  inventory.Forgotten `json:"done"`
	Error string              `json:"error"`
}

// Serve does the requests that appear in dir, until ctx ends.
func Serve(ctx context.Context, dir string, do func(context.Context, Request) (inventory.Forgotten, error)) {
	for wait.For(ctx, serverPause) == nil {
		files, _ := os.ReadDir(dir) // whoever asks will give up, and say so
		for _, file := range files {
			name, isRequest := strings.CutSuffix(filepath.Join(dir, file.Name()), requestSuffix)
			if !isRequest {
				continue
			}
			var request Request
			var answer reply
			err := take(name+requestSuffix, &request)
			if err == nil {
				answer.Done, err = do(ctx, request)
			}
			if err != nil {
				answer.Error = err.Error()
			}
			_ = put(name+replySuffix, answer) // as above
		}
	}
}

// Ask waits for the server's answer.
func Ask(ctx context.Context, dir string, request Request) (inventory.Forgotten, error) {
	name := filepath.Join(dir, rand.Text())
	if err := put(name+requestSuffix, request); err != nil {
		return inventory.Forgotten{}, err
	}
	defer os.Remove(name + requestSuffix)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the server that uses %s has not answered for %s; stop it, and try again", dir, patience))
	defer cancel()
	for wait.For(ctx, clientPause) == nil {
		var answer reply
		switch err := take(name+replySuffix, &answer); {
		case errors.Is(err, fs.ErrNotExist):
		case err == nil && answer.Error != "":
			return inventory.Forgotten{}, errors.New("the server says: " + answer.Error)
		default:
			return answer.Done, err
		}
	}
	return inventory.Forgotten{}, context.Cause(ctx)
}

// put makes the file readable to all, since root may ask a server that is not.
// The folder keeps others out.
func put[T Request | reply](name string, message T) error {
	encoded, err := json.Marshal(message)
	if err == nil {
		err = errors.Join(os.WriteFile(name+".part", encoded, 0o644), os.Chmod(name+".part", 0o644))
	}
	if err != nil {
		return err
	}
	return os.Rename(name+".part", name)
}

func take[T Request | reply](name string, message *T) error {
	encoded, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return errors.Join(os.Remove(name), json.Unmarshal(encoded, message))
}
