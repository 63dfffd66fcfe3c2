package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
)

// An outbox has letters, as lines of JSON, by the hash of their domain.
type outbox struct {
	lines map[int64][]byte
	// order has the domains as they were first met.
	order []int64
	count int
}

func domainHash(domain string) int64 {
	sum := sha256.Sum256([]byte(domain))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func (o *outbox) add(l route.Message) {
	stored := toWire(l)
	stored.Domain = l.Domain()
	line, _ := json.Marshal(stored) // it has only strings and integers
	domain := domainHash(stored.Domain)
	if o.lines == nil {
		o.lines = map[int64][]byte{}
	}
	if o.lines[domain] == nil {
		o.order = append(o.order, domain)
	}
	o.lines[domain] = append(append(o.lines[domain], line...), '\n')
	o.count++
}

// post adds one row of mail for each batch that gets any.
func (o *outbox) post(ctx context.Context, tx pgx.Tx, round int64, batches int) error {
	if o.count == 0 {
		return nil
	}
	placed := map[int64]int{}
	var domain int64
	var batch int
	found, _ := tx.Query(ctx, "SELECT domain, batch FROM sites WHERE round = $1 AND domain = ANY ($2)", round, o.order) // the rows have its error
	if _, err := pgx.ForEachRow(found, []any{&domain, &batch}, func() error { placed[domain] = batch; return nil }); err != nil {
		return err
	}
	byBatch := map[int][]byte{}
	for _, domain := range o.order {
		batch, isPlaced := placed[domain]
		if !isPlaced {
			batch = int(domain % int64(batches))
		}
		byBatch[batch] = append(byBatch[batch], o.lines[domain]...)
	}
	packer, err := newPacker(nil)
	if err != nil {
		return err
	}
	numbers := slices.Sorted(maps.Keys(byBatch))
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"mail"}, []string{"round", "batch", "letters"}, pgx.CopyFromSlice(len(numbers), func(i int) ([]any, error) {
		return []any{round, numbers[i], packer.EncodeAll(byBatch[numbers[i]], nil)}, nil
	}))
	return err
}

// A delivery is one row of mail.
type delivery struct {
	ID      int64
	Letters []byte
}

func (d delivery) open(take func(route.Message) error) error {
	unpacked, err := newUnpacker(bytes.NewReader(d.Letters))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	for lines := json.NewDecoder(unpacked); ; {
		var l wireMessage
		if err := lines.Decode(&l); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading mail %d: %w", d.ID, err)
		} else if err := take(l.message()); err != nil {
			return err
		}
	}
}
