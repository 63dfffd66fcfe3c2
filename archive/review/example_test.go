package review_test

import (
	"context"
	"fmt"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/review"
)

// This lists what the pages of the first harvest lack. It needs Chromium or Chrome.
func ExampleRun() {
	ctx := context.Background()
	a, err := archive.OpenExisting(ctx, "archive")
	if err != nil {
		panic(err)
	}
	defer a.Close()
	results, err := review.Run(ctx, a, review.Options{Harvest: 1})
	if err != nil {
		panic(err)
	}
	for _, page := range results {
		if page.Verdict == review.Incomplete {
			fmt.Println(page.URL, "lacks", page.Missing)
		}
	}
}
