package s3_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/s3"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
)

func put(t *testing.T, store archive.Store, name string, size int) []byte {
	t.Helper()
	content, file := make([]byte, size), filepath.Join(t.TempDir(), "file")
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content) // it cannot fail
	testkit.Must(t, os.WriteFile(file, content, 0o644))
	testkit.Must(t, store.Put(t.Context(), name, file))
	return content
}

// conform is what every archive.Store must pass.
func conform(t *testing.T, store archive.Store, largest int) {
	t.Helper()
	ctx := t.Context()
	put(t, store, "warcs/a/small", 7)
	put(t, store, "warcs-beside/other", 1)
	for name, size := range map[string]int{"warcs/a/small": 1000, "warcs/empty": 0, "warcs/blå bær+%2F?#/large": largest + 3} {
		want := put(t, store, name, size)
		got, err := io.ReadAll(io.NewSectionReader(filestore.OpenStored(ctx, store, name), 0, int64(size)+10))
		if held, failure := store.Size(ctx, name); err != nil || failure != nil || held != int64(size) || !bytes.Equal(got, want) {
			t.Errorf("%s: read %d and measured %d of %d bytes: %v, %v", name, len(got), held, size, err, failure)
		}
		for _, left := range []int{0, min(size, 4)} {
			tail := make([]byte, 10)
			if n, err := store.ReadAt(ctx, name, tail, int64(size-left)); !errors.Is(err, io.EOF) || !bytes.Equal(tail[:n], want[size-left:]) {
				t.Errorf("%s: its last %d bytes: %d, %v", name, left, n, err)
			}
		}
	}
	testkit.Must(t, store.Remove(ctx, "warcs/empty"))
	testkit.Must(t, store.Remove(ctx, "warcs/empty"))
	names, err := store.List(ctx, "warcs")
	if slices.Sort(names); err != nil || !slices.Equal(names, []string{"a/small", "blå bær+%2F?#/large"}) {
		t.Errorf("listed %q: %v", names, err)
	}
	if names, err := store.List(ctx, "nothing"); err != nil || len(names) > 0 {
		t.Errorf("listed %q in no folder: %v", names, err)
	}
	_, measuring := store.Size(ctx, "warcs/empty")
	if _, reading := store.ReadAt(ctx, "warcs/empty", make([]byte, 1), 0); !errors.Is(measuring, fs.ErrNotExist) || !errors.Is(reading, fs.ErrNotExist) {
		t.Errorf("a missing file: %v, %v", measuring, reading)
	}
}

// wantRefusal wants an error that is neither a missing file nor one to wait out.
func wantRefusal(t *testing.T, store archive.Store, name string) {
	t.Helper()
	_, measuring := store.Size(t.Context(), name)
	_, reading := store.ReadAt(t.Context(), name, make([]byte, 1), 0)
	for _, err := range []error{measuring, reading} {
		if err == nil || errors.Is(err, fs.ErrNotExist) || outage.Is(err) || !strings.Contains(err.Error(), "refuses access") {
			t.Errorf("%s: %v, want a refusal", store.Locate(name), err)
		}
	}
}

func TestAFolderConforms(t *testing.T) { conform(t, archive.Folder(t.TempDir()), 70<<20) }

func TestS3Conforms(t *testing.T) {
	server := services.S3(t,
		services.Key{ID: "limited", Actions: []string{"List:sheaf/own/*", "Read:sheaf/own/*", "Write:sheaf/own/*"}},
		services.Key{ID: "no-reading", Actions: []string{"List:sheaf/own/*", "Write:sheaf/own/*"}},
	)
	store, err := s3.New("s3://sheaf/prefix", server.URL())
	testkit.Must(t, err)
	testkit.Must(t, store.Prepare(t.Context()))
	conform(t, store, 70<<20)

	with := func(key, location string) *s3.Store {
		t.Setenv("AWS_ACCESS_KEY_ID", key)
		limited, err := s3.New(location, server.URL())
		testkit.Must(t, err)
		return limited
	}
	limited := with("limited", "s3://sheaf/own")
	testkit.Must(t, limited.Prepare(t.Context()))
	conform(t, limited, 1<<20)
	wantRefusal(t, with("limited", "s3://sheaf/prefix"), "warcs/a/small")
	wantRefusal(t, with("limited", "s3://sheaf/prefix"), "warcs/never")
	wantRefusal(t, with("no-reading", "s3://sheaf/own"), "warcs/a/small")

	t.Setenv("AWS_ACCESS_KEY_ID", services.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	stranger, err := s3.New("s3://sheaf/prefix", server.URL())
	testkit.Must(t, err)
	if _, err := stranger.Size(t.Context(), "warcs/a/small"); err == nil || outage.Is(err) || !strings.Contains(err.Error(), "AWS_") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a wrong key: %v", err)
	}
	server.Kill()
	if _, err := store.Size(t.Context(), "warcs/a/small"); !outage.Is(err) {
		t.Errorf("with no server: %v", err)
	}
}
