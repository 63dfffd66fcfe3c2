package visitors

import (
	"errors"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

const (
	firstRate, leastRate = 1000, 10
	// MaxRate is more than one generator can send.
	MaxRate = 1_000_000
)

// FindCapacity returns, to within a tenth, the highest rate at which 90% of the
// requests are prompt and none fails.
func FindCapacity(try func(rate int) (results.Visits, error)) (capacity results.Capacity, err error) {
	tooMuch, doubted := 0, false
	for rate := firstRate; rate >= leastRate && rate <= MaxRate; {
		trial, err := try(rate)
		if err != nil {
			return capacity, err
		}
		capacity.Trials = append(capacity.Trials, trial)
		switch {
		case trial.Prompt >= 0.9 && trial.Errors == 0:
			capacity.Rate = rate
		case !doubted:
			doubted = true // one hiccup of the machine must not halve every load
			continue
		default:
			tooMuch, capacity.GeneratorLimited = rate, trial.GeneratorLimited
		}
		if doubted = false; tooMuch == 0 {
			rate *= 2
		} else if rate = (capacity.Rate + tooMuch) / 2; tooMuch-capacity.Rate <= capacity.Rate/10+1 {
			break
		}
	}
	if capacity.Rate == 0 {
		return capacity, errors.New("at no rate were 90% of the requests answered within 16 ms, since the files are large or the machine is busy; give the full load with --rate")
	}
	return capacity, nil
}
