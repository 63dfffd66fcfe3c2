package collection_test

import (
	"context"
	"fmt"

	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
)

func ExampleDescribe() {
	a, discard := archivetest.Sample() // or archive.Open
	defer discard()

	ctx := context.Background()
	err := collection.Describe(ctx, a, collection.Edit{Name: "crawled", Title: new("The town's website")})
	if err != nil {
		fmt.Println(err)
	}
	all, err := collection.All(ctx, a)
	fmt.Println(all[0].Title, all[0].Captures, err)
	// Output: The town's website 5 <nil>
}
