package boltfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/internal/boltfile"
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

func TestDamageIsAnError(t *testing.T) {
	db := filled(t)
	file, err := os.OpenFile(db.Path(), os.O_WRONLY, 0)
	testkit.Must(t, err)
	_, err = file.WriteAt(make([]byte, values*33<<10), 2*int64(db.Info().PageSize))
	testkit.Must(t, errors.Join(err, file.Close()))
	if err := readAll(db); !errors.Is(err, boltfile.ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
}
