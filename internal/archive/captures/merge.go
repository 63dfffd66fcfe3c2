package captures

import "iter"

// Merge joins two sequences that are each in the order of compare. Of equal entries,
// those of first come first. An error is the last thing that it yields.
func Merge(first, second iter.Seq2[Entry, error], compare func(a, b Entry) int) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		next, stop := iter.Pull2(second)
		defer stop()
		waiting, waitingErr, isWaiting := next()
		for e, err := range first {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for isWaiting && (waitingErr != nil || compare(waiting, e) < 0) {
				if !yield(waiting, waitingErr) || waitingErr != nil {
					return
				}
				waiting, waitingErr, isWaiting = next()
			}
			if !yield(e, nil) {
				return
			}
		}
		for isWaiting && yield(waiting, waitingErr) {
			waiting, waitingErr, isWaiting = next()
		}
	}
}
