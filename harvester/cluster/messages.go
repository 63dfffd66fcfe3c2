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

// An outbox has messages for other batches, as lines of JSON, by the hash of their domain.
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

func (o *outbox) add(m route.Message) {
	stored := toWire(m)
	stored.Domain = m.Domain()
	line, _ := json.Marshal(stored) // it has only strings and integers
	line = append(line, '\n')

	domain := domainHash(stored.Domain)
	if o.lines == nil {
		o.lines = map[int64][]byte{}
	}
	if o.lines[domain] == nil {
		o.order = append(o.order, domain)
	}
	o.lines[domain] = append(o.lines[domain], line...)
	o.count++
}

// send adds one row to the table mail for each batch that gets any message.
func (o *outbox) send(ctx context.Context, tx pgx.Tx, round int64, batches int) error {
	if o.count == 0 {
		return nil
	}
	placed, err := placedBatches(ctx, tx, round, o.order)
	if err != nil {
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

	compressor, err := newCompressor(nil)
	if err != nil {
		return err
	}
	numbers := slices.Sorted(maps.Keys(byBatch))
	source := pgx.CopyFromSlice(len(numbers), func(i int) ([]any, error) {
		return []any{round, numbers[i], compressor.EncodeAll(byBatch[numbers[i]], nil)}, nil
	})
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"mail"}, []string{"round", "batch", "letters"}, source)
	return err
}

// placedBatches returns the batch of each domain that was placed by its server.
func placedBatches(ctx context.Context, tx pgx.Tx, round int64, domains []int64) (map[int64]int, error) {
	placed := map[int64]int{}
	var domain int64
	var batch int
	found, _ := tx.Query(ctx, "SELECT domain, batch FROM sites WHERE round = $1 AND domain = ANY ($2)", round, domains) // the rows have its error
	_, err := pgx.ForEachRow(found, []any{&domain, &batch}, func() error {
		placed[domain] = batch
		return nil
	})
	return placed, err
}

// A delivery is one row of the table mail.
type delivery struct {
	ID       int64
	Messages []byte
}

func (d delivery) each(receive func(route.Message) error) error {
	decompressed, err := newDecompressor(bytes.NewReader(d.Messages))
	if err != nil {
		return err
	}
	defer decompressed.Close()
	lines := json.NewDecoder(decompressed)
	for {
		var stored wireMessage
		err := lines.Decode(&stored)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the messages of delivery %d: %w", d.ID, err)
		}
		if err := receive(stored.message()); err != nil {
			return err
		}
	}
}
