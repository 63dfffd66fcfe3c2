package pronom

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func builtin(t *testing.T) *Registry {
	t.Helper()
	r, err := Builtin()
	testkit.Must(t, err)
	return r
}

func official(t *testing.T) *Registry {
	t.Helper()
	r, err := Load(testkit.Shared(t, "pronom"))
	testkit.Must(t, err)
	return r
}

func identify(t *testing.T, r *Registry, content, extension string) (puids string, matches []Match) {
	t.Helper()
	matches, err := r.Identify(testkit.Section(content), extension)
	testkit.Must(t, err)
	for _, m := range matches {
		puids += m.PUID + " "
	}
	return strings.TrimSpace(puids), matches
}

func TestOrdinaryFilesWithBothSets(t *testing.T) {
	for _, r := range []*Registry{builtin(t), official(t)} {
		for _, sample := range testkit.Samples(t) {
			if got, matches := identify(t, r, sample.Content, sample.Extension()); got != sample.PUID {
				t.Errorf("%s with %s: got %+v, want %s", sample.Name, r.Name, matches, sample.PUID)
			}
		}
	}
}

func TestBuiltinIdentifiersAreThoseOfPRONOM(t *testing.T) {
	theirs := official(t)
	for puid, ours := range builtin(t).formats {
		if f := theirs.formats[puid]; f == nil || f.Name != ours.Name || f.Version != ours.Version {
			t.Errorf("%+v is %+v in PRONOM", ours.Format, f)
		}
	}
}

func TestVerdictsComeWithTheirEvidence(t *testing.T) {
	r := builtin(t)
	const pdfa = "pdfaid:part='2' pdfaid:conformance>B"
	for _, tt := range []struct{ content, extension, want string }{
		{"GIF89a", ".txt", "[fmt/4 signature bytes 0-5]"},
		{"\n<!DocType html><html>", "", "[fmt/471 signature bytes 1-15]"},
		{"plain", ".TXT", "[x-fmt/111 extension only the extension .TXT; this format has no signature]"},
		{"not a picture", ".png", "[]"},
		{"", "", "[]"},
		{"PK\x03\x04 cut off", ".docx", "[x-fmt/263 signature bytes 0-3]"},
		{testkit.Files{"[Content_Types].xml": "..spreadsheetml.sheet.main+xml"}.Zip(t), "", "[fmt/214 container [Content_Types].xml bytes 2-29]"},
		{"%PDF-1.7" + strings.Repeat(" ", 20_000_000-8) + pdfa, "", "[fmt/477 signature bytes 0-6, 20000000-20000013, 20000016-20000035]"},
	} {
		got := []string{}
		_, matches := identify(t, r, tt.content, tt.extension)
		for _, m := range matches {
			got = append(got, fmt.Sprint(m.PUID, " ", m.Basis, " ", m.Evidence))
		}
		if fmt.Sprint(got) != tt.want {
			t.Errorf("%.30q%s: got %s, want %s", tt.content, tt.extension, got, tt.want)
		}
	}
}

// Random sequences over a small alphabet, against the same as regular expressions.
func TestMatcherAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "aab"[random.IntN(3)]
		}
		return string(text)
	}
	gaps := [][2]string{{"", ""}, {"??", "."}, {"{0-3}", ".{0,3}"}, {"{2-90}", ".{2,90}"}, {"*", ".*"}, {"{3-*}", ".{3,}"}}
	matched := 0
	for range 3000 {
		ours, theirs := "", "^"
		for range 1 + random.IntN(4) {
			gap, a, b := gaps[random.IntN(len(gaps))], letters(1+random.IntN(7)), letters(2)
			step := [][2]string{{"'" + a + "'", a}, {"'" + a + "'", a}, {"('" + a + "'|'" + b + "')", "(" + a + "|" + b + ")"}, {"[!61]", "[^a]"}}[random.IntN(4)]
			ours, theirs = ours+gap[0]+" "+step[0]+" ", theirs+gap[1]+step[1]
		}
		if gap := gaps[random.IntN(len(gaps))]; random.IntN(3) == 0 {
			ours, theirs = ours+gap[0]+"$", theirs+gap[1]+"$"
		}
		s, err := parseSignature(ours)
		testkit.Must(t, err)
		var needles needleSet
		needles.add(s)
		data := letters([]int{5, 40, 2000}[random.IntN(3)])
		_, got := newMatcher(&needles, []byte(data)).signature(s)
		if want := regexp.MustCompile(theirs).MatchString(data); got != want {
			t.Fatalf("%s on %q: got %t, want %t", ours, data, got, want)
		} else if got {
			matched++
		}
	}
	if matched < 500 || matched > 2500 {
		t.Errorf("%d of 3000 matched, which tests too little of one side", matched)
	}
}

// example makes a file for a signature, with each gap at its shortest. It fails
// where two sequences want the same place.
func example(s signature) (data []byte, ok bool) {
	var parts [3][]byte // at the start, anywhere, at the end
	for _, seq := range s {
		place := 1
		if seq.tail.max < unbounded {
			place = 2
		} else if seq.segments[0].lead.max < unbounded {
			place = 0
		}
		if place != 1 && parts[place] != nil {
			return nil, false
		}
		for _, seg := range seq.segments {
			parts[place] = append(parts[place], make([]byte, seg.lead.min)...)
			for _, st := range seg.steps {
				parts[place] = append(parts[place], make([]byte, st.gap.min)...)
				for _, a := range st.patterns[0].atoms {
					if parts[place] = append(parts[place], a.low...); a.negated {
						parts[place][len(parts[place])-1] ^= 0xFF
					}
				}
			}
		}
		parts[place] = append(parts[place], make([]byte, seq.tail.min)...)
	}
	return slices.Concat(parts[:]...), true
}

func TestEveryOfficialSignatureFindsItsOwnExample(t *testing.T) {
	r, tried := official(t), 0
	rules := slices.Clone(r.ungated)
	for _, g := range r.gates {
		for _, behind := range g.rules {
			rules = append(rules, behind...)
		}
	}
	for _, rule := range rules {
		data, ok := example(rule.signature)
		if !ok {
			continue
		}
		tried++
		if _, found := newMatcher(&r.needles, data).signature(rule.signature); !found || !slices.Contains(r.candidates(data), rule) {
			t.Errorf("%s does not match %.60q", rule.format.PUID, data)
		}
	}
	if tried < 2000 {
		t.Errorf("only %d signatures were tried", tried)
	}
}

// It takes a version and a sequence.
const ownDROIDFile = `<FFSignatureFile Version="%d"><InternalSignatureCollection><InternalSignature ID="1">
	<ByteSequence Reference="BOFoffset"><SubSequence Position="1" SubSeqMinOffset="1" SubSeqMaxOffset="2"><Sequence>%s</Sequence>
		<LeftFragment Position="1" MinOffset="1" MaxOffset="1">62</LeftFragment><LeftFragment Position="2" MinOffset="0" MaxOffset="0">61</LeftFragment>
		<RightFragment Position="1" MinOffset="0" MaxOffset="2">[30:39]</RightFragment><RightFragment Position="1" MinOffset="0" MaxOffset="2">21</RightFragment>
	</SubSequence></ByteSequence>
	<ByteSequence Reference="EOFoffset"><SubSequence Position="1" SubSeqMinOffset="1" SubSeqMaxOffset="1"><Sequence>5A</Sequence></SubSequence></ByteSequence>
	</InternalSignature></InternalSignatureCollection>
	<FileFormatCollection><FileFormat ID="1" PUID="own/1"><InternalSignatureID>1</InternalSignatureID></FileFormat></FileFormatCollection></FFSignatureFile>`

func TestDROIDFilesOfOurOwn(t *testing.T) {
	dir := testkit.Files{
		"DROID_SignatureFile_V9.xml": fmt.Sprintf(ownDROIDFile, 9, "4G"), "DROID_SignatureFile_V10.xml": fmt.Sprintf(ownDROIDFile, 10, "4D"), "cut.xml": ownDROIDFile[:99], "empty/x": "",
	}.Write(t, t.TempDir())
	r, err := Load(dir)
	testkit.Must(t, err)
	for content, want := range map[string]string{".ab.M7Z.": "own/1", "..ab.M..!Z.": "own/1", "ab.M7Z.": "", ".ba.M7Z.": "", ".ab.M...7Z.": "", ".ab.M7Z": ""} {
		if got, _ := identify(t, r, content, ""); got != want {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
	for name, want := range map[string]string{
		"DROID_SignatureFile_V9.xml": "signature 1 of own/1", "cut.xml": "download it again", "empty": "there is no DROID_SignatureFile", "absent": "no such file",
	} {
		if _, err := Load(dir + "/" + name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestAFileMadeToNearlyMatchIsGivenUpOn(t *testing.T) {
	r := newRegistry()
	s, err := parseSignature("* 'aaaa' {0-60000} 'a' 'b'")
	testkit.Must(t, err)
	r.addRule(&format{}, s)
	content := strings.Repeat("a", 4<<20)
	if _, err := r.Identify(testkit.Section(content), ""); err == nil {
		t.Error("no error")
	}
}
