package frontier

import (
	"iter"
	"slices"
)

// Priority orders the queue of one origin. The lowest comes first.
type Priority int64

// An Item is an entry in a queue. It stays there until it is removed, so that
// what was being fetched at a crash is fetched again.
type Item struct {
	Entry []byte
	// Number is unique, and rises with each Push.
	Number int64

	origin   int64
	priority Priority
}

// A Position is where an entry goes in its queue, and its origin among the others.
type Position struct {
	Priority Priority
	Rank     Rank
	// Urgent puts the origin before the others of its rank.
	Urgent bool
}

// Queue holds the entries of all origins.
type Queue struct {
	file     *file
	counters *Counters
	origins  *Origins
}

// Push queues an entry. Its origin then waits for a visit.
func (q *Queue) Push(origin string, at Position, entry []byte) {
	id := hash(origin)
	q.counters.named(keyQueued).Add(1)
	number := q.counters.named(keyPushed).Add(1)
	q.file.exec("INSERT INTO queue VALUES (?, ?, ?, ?)", id, int64(at.Priority), number, entry)
	q.origins.wake(id, origin, at)
}

// Head returns the first item of an origin, except those with the given numbers.
func (q *Queue) Head(origin string, except []int64) (_ Item, found bool) {
	id := hash(origin)
	for row := range q.file.rows("SELECT number, priority, entry FROM queue WHERE origin = ? ORDER BY priority, number", id) {
		number := row.ColumnInt64(0)
		if !slices.Contains(except, number) {
			return Item{Entry: row.ColumnBlob(2, nil), Number: number, origin: id, priority: Priority(row.ColumnInt64(1))}, true
		}
	}
	return Item{}, false
}

// Remove takes an item out of its queue.
func (q *Queue) Remove(item Item) {
	q.counters.named(keyQueued).Add(-1)
	q.file.exec("DELETE FROM queue WHERE origin = ? AND priority = ? AND number = ?", item.origin, int64(item.priority), item.Number)
}

// Len returns the number of items of all origins.
func (q *Queue) Len() int64 { return q.counters.named(keyQueued).Value() }

// Entries yields all that is queued. Do not change the queue meanwhile.
func (q *Queue) Entries() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for row := range q.file.rows("SELECT entry FROM queue") {
			if !yield(row.ColumnBlob(0, nil)) {
				return
			}
		}
	}
}
