package boltfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const values = 600

func filled(t *testing.T) *boltfile.DB {
	t.Helper()
	db, err := boltfile.Open(filepath.Join(t.TempDir(), "a.db"), &bolt.Options{NoSync: true})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	testkit.Must(t, db.Update(func(tx *bolt.Tx) error {
		b, err := tx.CreateBucket([]byte("b"))
		for i := 0; i < values && err == nil; i++ {
			err = b.Put(fmt.Append(nil, i), []byte(testkit.Noise(byte(i), 32<<10)))
		}
		return err
	}))
	return db
}

func readAll(db *boltfile.DB) (err error) {
	for i := 0; i < values && err == nil; i++ {
		err = db.View(func(tx *bolt.Tx) error {
			if string(tx.Bucket([]byte("b")).Get(fmt.Append(nil, i))) != testkit.Noise(byte(i), 32<<10) {
				return fmt.Errorf("value %d is wrong", i)
			}
			return nil
		})
	}
	return err
}

func TestALargeFileReadsTheSameAfterItsPagesAreReleased(t *testing.T) {
	db := filled(t)
	testkit.Must(t, errors.Join(readAll(db), readAll(db)))
}

func write(db *boltfile.DB) error {
	return db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("b")).Put([]byte("k"), nil) })
}

// blindWrite reads no page before its commit.
func blindWrite(db *boltfile.DB) error { return db.Update(func(*bolt.Tx) error { return nil }) }

func blank(from int64) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.WriteAt(make([]byte, values*40<<10), from)
		return err
	}
}

func cut(size int64) func(*os.File) error {
	return func(file *os.File) error { return file.Truncate(size) }
}

func damages() map[string]func(*os.File) error {
	head := 2 * int64(os.Getpagesize())
	return map[string]func(*os.File) error{"blanked": blank(0), "blanked but for its head": blank(head), "emptied": cut(0), "cut to its head": cut(head)}
}

func inflict(t *testing.T, db *boltfile.DB, damage func(*os.File) error) {
	t.Helper()
	file, err := os.OpenFile(db.Path(), os.O_WRONLY, 0)
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(damage(file), file.Close()))
}

// started returns a wait for the result of work, which fails the test if there is none.
func started(t *testing.T, work func() error) (result func() error) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- work() }()
	return func() error {
		t.Helper()
		select {
		case err := <-done:
			return err
		case <-time.After(time.Minute):
			t.Fatal("it hangs")
			return nil
		}
	}
}

func TestDamageIsAnErrorEachTime(t *testing.T) {
	for name, damage := range damages() {
		for use, try := range map[string]func(*boltfile.DB) error{"read": readAll, "write": write, "blind write": blindWrite} {
			t.Run(name+"/"+use, func(t *testing.T) {
				db := filled(t)
				inflict(t, db, damage)
				for _, next := range []func(*boltfile.DB) error{try, try, readAll, write} {
					if err := started(t, func() error { return next(db) })(); !errors.Is(err, boltfile.ErrDamaged) {
						t.Errorf("got %v, want ErrDamaged", err)
					}
				}
				testkit.Must(t, started(t, db.Close)())
			})
		}
	}
}

func TestTransactionsUnderWayEndWhenAnotherMeetsDamage(t *testing.T) {
	db := filled(t)
	entered, release := make(chan struct{}), make(chan struct{})
	linger := func(*bolt.Tx) error {
		entered <- struct{}{}
		<-release
		return t.Context().Err()
	}
	reader := started(t, func() error { return db.View(linger) })
	writer := started(t, func() error { return db.Update(linger) })
	<-entered
	<-entered
	nextWriter := started(t, func() error { return write(db) })
	inflict(t, db, cut(0))
	finder := started(t, func() error { return readAll(db) })()
	close(release)
	testkit.Must(t, reader())
	for who, err := range map[string]error{"the finder": finder, "the writer": writer(), "the next writer": nextWriter()} {
		if !errors.Is(err, boltfile.ErrDamaged) {
			t.Errorf("%s got %v, want ErrDamaged", who, err)
		}
	}
}

func TestReadersAndAWriterThatGrowsTheFileAllFinish(t *testing.T) {
	db := filled(t)
	results := []func() error{started(t, func() error {
		return db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("b")).Put([]byte("k"), make([]byte, 64<<20)) })
	})}
	for range 8 {
		results = append(results, started(t, func() error { return readAll(db) }))
	}
	for _, result := range results {
		testkit.Must(t, result())
	}
	testkit.Must(t, started(t, db.Close)())
}

func TestAWriteThatFailsOrPanicsLeavesNothingAndTheFileInUse(t *testing.T) {
	db := filled(t)
	for _, end := range []func() error{func() error { return os.ErrInvalid }, func() error { panic("a bad page") }} {
		if db.Update(func(tx *bolt.Tx) error { return errors.Join(tx.DeleteBucket([]byte("b")), end()) }) == nil {
			t.Error("no error")
		}
		testkit.Must(t, started(t, func() error { return errors.Join(write(db), readAll(db)) })())
	}
}
