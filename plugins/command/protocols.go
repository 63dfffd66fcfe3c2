package command

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/plugins"
)

// An answer is what a resident said about a file. After a failure it is still
// fit for the next.
type answer struct {
	output  string
	failure error
}

func startArgs(config Config) []string {
	if config.Resident == ExifTool {
		return []string{config.Args[0], "-stay_open", "True", "-@", "-"}
	}
	return config.Args
}

func converse(config Config, file string, to io.Writer, from *bufio.Reader) (answer, error) {
	if config.Resident == ExifTool {
		return askExifTool(config, file, to, from)
	}
	return askLines(file, to, from)
}

// exchange sends a request, and then gathers what each line of the reply adds to
// the output, until one is the last.
func exchange(request string, to io.Writer, from *bufio.Reader, read func(line string) (adds string, last bool)) (string, error) {
	// If this fails the program has ended, and its last words are still to be read.
	_, _ = io.WriteString(to, request)
	var output, line []byte
	for size := 0; size <= plugins.MaxOutput; {
		part, err := from.ReadSlice('\n')
		line, size = append(line, part...), size+len(part)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return string(append(output, line...)), errDied
		}
		adds, last := read(string(line))
		if output, line = append(output, adds...), line[:0]; last {
			return string(output), nil
		}
	}
	return "", plugins.ErrTooMuchOutput
}

func askLines(file string, to io.Writer, from *bufio.Reader) (a answer, err error) {
	a.output, err = exchange(file+"\n", to, from, func(line string) (string, bool) {
		trimmed := strings.TrimSpace(line)
		if message, failed := strings.CutPrefix(line, ".error"); failed {
			a.failure = failure(errors.New("the command failed"), message)
			return "", true
		} else if trimmed == "." && line[0] == '.' {
			return "", true
		}
		return strings.TrimPrefix(line, "."), false
	})
	return a, err
}

// askExifTool ends each request with a number that no file's tags can foresee.
func askExifTool(config Config, file string, to io.Writer, from *bufio.Reader) (a answer, err error) {
	args := withFile(config.Args[1:], file)
	for _, option := range []string{"-stay_open", "-@"} { // in case the user has given them too
		if i := slices.Index(args, option); i >= 0 {
			args = slices.Delete(args, i, min(i+2, len(args)))
		}
	}
	if !config.takesFile() {
		args = append(args, file)
	}
	number, status := rand.Int64(), "0"
	statusMark, ready := fmt.Sprintf("{status%d}", number), fmt.Sprintf("{ready%d}", number)
	args = append(args, "-echo3", statusMark+"${status}", fmt.Sprint("-execute", number))
	a.output, err = exchange(strings.Join(args, "\n")+"\n", to, from, func(line string) (string, bool) {
		if before, after, found := strings.Cut(line, statusMark); found {
			status = strings.TrimSpace(after)
			return before, false
		}
		before, _, last := strings.Cut(line, ready)
		return before, last
	})
	// Before version 12.10, ExifTool does not fill in the status.
	if status != "0" && status != "${status}" {
		a.failure = failure(errors.New("exit status "+status), a.output)
	}
	return a, err
}
