package chromium

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/pbnjay/memory"
)

// Find returns the absolute path of a browser. Given "", it looks where the
// system keeps Chromium or Chrome. Its errors wrap ErrNotInstalled.
func Find(path string) (string, error) {
	if path != "" {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("%w: %q is not a program; give --browser-path the program of Chromium or Chrome, or %s",
				ErrNotInstalled, path, howToInstall())
		}
		return filepath.Abs(found)
	}
	for _, candidate := range usualPlaces() {
		if found, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(found)
		}
	}
	return "", fmt.Errorf("%w; %s, or name one with --browser-path", ErrNotInstalled, howToInstall())
}

func usualPlaces() []string {
	var places []string
	switch runtime.GOOS {
	case "darwin":
		for _, root := range []string{"/", os.Getenv("HOME")} {
			for _, name := range []string{"Chromium", "Google Chrome"} {
				places = append(places, filepath.Join(root, "Applications", name+".app", "Contents", "MacOS", name))
			}
		}
		return append(places, "chromium")
	case "windows":
		for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
			for _, name := range []string{"Chromium", `Google\Chrome`} {
				places = append(places, filepath.Join(os.Getenv(variable), name, "Application", "chrome.exe"))
			}
		}
		return append(places, "chrome")
	}
	return []string{"chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome"}
}

func howToInstall() string {
	switch runtime.GOOS {
	case "darwin":
		return "install Chrome (brew install --cask google-chrome)"
	case "windows":
		return "install Chrome (winget install Google.Chrome)"
	}
	return "install Chromium (apt install chromium, or dnf install chromium)"
}

// DefaultPages returns how many open pages suit this machine.
func DefaultPages() int {
	return pagesFor(runtime.GOMAXPROCS(0), memory.TotalMemory())
}

// pagesFor plans a gigabyte for each page, in half of the memory. A page mostly
// waits, so a core serves two.
func pagesFor(cores int, memoryBytes uint64) int {
	const mostPages = 16
	inMemory := int(memoryBytes / 2 >> 30)
	return max(1, min(2*cores, inMemory, mostPages))
}
