package clients_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/internal/clients"
)

func TestAnIncompleteListFails(t *testing.T) {
	record := func(identifier, content string) string {
		var didl strings.Builder
		_, err := (&crate.Item{Identifier: identifier, Fixity: &crate.Fixity{Length: 6}}).WriteInline(&didl, strings.NewReader(content))
		testkit.Must(t, err)
		return "<record><header><identifier>" + identifier + "</identifier></header><metadata>" + didl.String() + "</metadata></record>"
	}
	const end = "</ListRecords></OAI-PMH>"
	for _, tt := range []struct{ name, secondPage, want string }{
		{"whole", "<ListRecords>" + record("b", "123456") + end, "<nil>"},
		{"a record short", "<ListRecords>" + end, "1 of 2 records are missing, such as b"},
		{"a record twice", "<ListRecords>" + record("a", "123456") + end, "a came twice"},
		{"a deletion in its place", `<ListRecords><record><header status="deleted"><identifier>b</identifier></header></record>` + end, "missing"},
		{"a resource cut", "<ListRecords>" + record("b", "123") + end, "b has 4 characters of base64 for 6 bytes"},
		{"no end", "<ListRecords>" + record("b", "123456"), "the response broke off"},
		{"an error", `<error code="badResumptionToken">too old</error></OAI-PMH>`, "the endpoint says: too old"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page := tt.secondPage
			if r.FormValue("resumptionToken") != "next" {
				page = "<ListRecords>" + record("a", "123456") + "<resumptionToken>next</resumptionToken>" + end
			}
			_, _ = io.WriteString(w, "<OAI-PMH>"+page)
		}))
		_, err := clients.List{Address: server.Listener.Addr().String(), Path: "/oai", Verb: "ListRecords"}.Exactly([]string{"a", "b"})(t.Context())
		if server.Close(); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%s: %v, want %s", tt.name, err, tt.want)
		}
	}
}
