// Package captures stores what URLs answered as WARC records, and finds it again.
//
// The WARC files are the archive, and the capture index can always be rebuilt from
// them. A record is synced before the index points to it, so a crash may leave a
// capture unlisted but never lists a missing one. A finished file never changes.
//
// A [Writer] stores a run's captures through an [Appender]. A [Reader] finds and
// opens them, and [Holdings] tell a run which can still be read.
// An [Indexer] indexes files that no run is writing, and an [Importer]
// copies in those of other programs. [Verify] and [Repair] deal with damage.
package captures
