package search_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// browsingMemory returns the peak resident MB of a "sheaf browse" that answers some searches.
func browsingMemory(b *testing.B, sheaf string, a *archive.Archive, queries []string) float64 {
	b.Helper()
	if runtime.GOOS != "linux" {
		b.Skip("it reads a process's memory from /proc")
	}
	address := testkit.FreeAddress(b)
	browse := exec.CommandContext(b.Context(), sheaf, "browse", "--archive", a.Dir(), "--listen", address)
	testkit.Must(b, browse.Start())
	defer func() {
		testkit.Must(b, browse.Process.Signal(os.Interrupt))
		_ = browse.Wait() // its answers were checked
	}()
	testkit.Eventually(b, func() string {
		connection, err := new(net.Dialer).DialContext(b.Context(), "tcp", address)
		if err != nil {
			return err.Error()
		}
		testkit.Must(b, connection.Close())
		return ""
	})
	for _, query := range queries {
		if reply := testkit.Get(b, "http://"+address+"/search?q="+url.QueryEscape(query)); reply.Status != http.StatusOK {
			b.Fatalf("%s: status %d", query, reply.Status)
		}
	}
	_, peak, _ := strings.Cut(testkit.ReadFile(b, fmt.Sprintf("/proc/%d/status", browse.Process.Pid)), "VmHWM:")
	var kib float64
	_, err := fmt.Sscan(peak, &kib)
	testkit.Must(b, err)
	return kib * 1024 / 1e6
}
