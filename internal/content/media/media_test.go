package media

import (
	"errors"
	"fmt"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/structure"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestPositionsInISO6709(t *testing.T) {
	for text, want := range map[string]string{
		"+55.5000-012.2500/": "&{55.5 -12.25}", "-5530+01215+100/": "&{-55.5 12.25}", "+553000.0-0121500.0/": "&{55.5 -12.25}",
		"+5.5-12.25/": "&{5.5 -12.25}", "+95.0+000.0/": "<nil>", "Aarhus": "<nil>",
	} {
		if got := fmt.Sprint(parseISO6709(text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzContainers(f *testing.F) {
	testkit.AddFormats(f, ".mp4", ".m4a", ".mov", ".webm", ".mkv", ".ogv", ".ogg", ".oga", ".opus", ".flac", ".wav", ".heic", ".avif", ".webp", ".jxl")
	f.Fuzz(func(t *testing.T, content string) {
		found, err := format.Identify(testkit.Section(content))
		testkit.Must(t, err)
		if !Checks(found.MIME) {
			return
		}
		_, err = Check(testkit.Section(content), found.MIME)
		if fault, isFault := errors.AsType[structure.Fault](err); err != nil && (!isFault || fault.Offset < 0 || fault.Offset > int64(len(content))) {
			t.Errorf("the error is no fault within the file: %#v", err)
		}
		if info, _ := Read(testkit.Section(content), found.MIME); info.Duration < 0 || min(info.Width, info.Height, info.SampleRate, info.Channels) < 0 {
			t.Errorf("a number is negative in %+v", info)
		}
	})
}
