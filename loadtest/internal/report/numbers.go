package report

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

const unknown = "–"

// decimals returns how many give a number three significant digits.
func decimals(n float64) int {
	if n <= 0 {
		return 0
	}
	return min(4, max(0, 2-int(math.Floor(math.Log10(n)))))
}

func fixed(n float64, decimals int) string {
	if decimals == 0 {
		return humanize.Comma(int64(math.Round(n)))
	}
	return strconv.FormatFloat(n, 'f', decimals, 64)
}

func number(n float64) string { return fixed(n, decimals(n)) }

// mean leaves out the margin.
func mean(e results.Estimate) string {
	if e.N == 0 {
		return unknown
	}
	return number(e.Mean)
}

func interval(e results.Estimate) string {
	if e.N < 2 {
		return mean(e)
	}
	return mean(e) + " ± " + fixed(e.Margin, decimals(e.Mean))
}

func size(bytes float64) string {
	if bytes == 0 {
		return unknown
	}
	return bytesize.Format(int64(bytes))
}

func ratio(a, b results.Estimate) string {
	if a.Mean == 0 || b.Mean == 0 {
		return unknown
	}
	return number(a.Mean / b.Mean)
}
