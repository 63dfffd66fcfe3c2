package visitors

import (
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

// File is something that a visitor may ask for.
type File struct {
	URL  string
	Size int64
}

// The types that the paper's site lacks.
const (
	smallOther = "small" // such as style sheets and scripts
	largeOther = "large"
)

// hits returns Table 2 of the paper: requests for each type in one test.
func hits() map[string]int {
	return map[string]int{
		".mp3": 312, ".html": 238085, ".png": 24296, ".jpeg": 24316, ".pdf": 3479, ".doc": 717,
		".ppt": 1648, ".svg": 456, ".txt": 307, ".gif": 792618, ".wmv": 240,
		smallOther: 24296, largeOther: 240,
	}
}

func typeOf(f File, known map[string]int) string {
	extension := strings.ToLower(path.Ext(f.URL))
	switch {
	case extension == ".htm":
		return ".html"
	case extension == ".jpg":
		return ".jpeg"
	case known[extension] > 0:
		return extension
	case f.Size < 1e6:
		return smallOther
	}
	return largeOther
}

// A Mix chooses a type by Table 2, among those that the site has. Within a type,
// a fifth of the files get four fifths of the requests.
type Mix struct {
	types []ranking
	total int
}

type ranking struct {
	hits int
	urls []string // most popular first
}

// NewMix ranks files, of which there must be some, by a seed.
func NewMix(files []File, seed uint64) *Mix {
	table, urls := hits(), map[string][]string{}
	for _, f := range files {
		urls[typeOf(f, table)] = append(urls[typeOf(f, table)], f.URL)
	}
	m, random := &Mix{}, rand.New(rand.NewPCG(seed, 0))
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		ranked := slices.Sorted(slices.Values(urls[name]))
		random.Shuffle(len(ranked), func(i, j int) { ranked[i], ranked[j] = ranked[j], ranked[i] })
		m.types, m.total = append(m.types, ranking{table[name], ranked}), m.total+table[name]
	}
	return m
}

// Pick returns the URL of a request.
func (m *Mix) Pick(random *rand.Rand) string {
	chosen := m.types
	for hit := random.IntN(m.total); hit >= chosen[0].hits; chosen = chosen[1:] {
		hit -= chosen[0].hits
	}
	urls, pareto := chosen[0].urls, math.Log(0.2)/math.Log(0.8)
	return urls[int(float64(len(urls))*math.Pow(random.Float64(), pareto))]
}
