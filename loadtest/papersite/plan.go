package papersite

import (
	"fmt"
	"path"
	"slices"
)

// A kind is a row of the paper's Table 1.
type kind struct {
	extension   string
	count, size int
	// The fewest in each group's folder and in each folder below.
	inGroup, inFolder int
	embedded          bool
	make              func(*author, *file) []byte
}

// The paper leaves out the GIFs' size; this one makes up its total.
func attachmentKinds() []kind {
	return []kind{
		{extension: "gif", count: 195, size: 6044, inGroup: 3, inFolder: 3, embedded: true, make: (*author).gif},
		{extension: "jpeg", count: 51, size: 6052, embedded: true, make: (*author).jpeg},
		{extension: "png", count: 51, size: 10016, embedded: true, make: (*author).png},
		{extension: "pdf", count: 144, size: 232579, inGroup: 8, inFolder: 1, make: (*author).pdf},
		{extension: "doc", count: 47, size: 32789, make: (*author).doc},
		{extension: "ppt", count: 50, size: 744652, make: (*author).ppt},
		{extension: "svg", count: 14, size: 24374, make: (*author).svg},
		{extension: "mp3", count: 11, size: 124165, make: (*author).mp3},
		{extension: "wmv", count: 11, size: 58922, make: (*author).wmv},
		{extension: "txt", count: 14, size: 7488, make: (*author).plainText},
	}
}

const (
	groups          = 12
	foldersInGroup  = 4
	pagesInFolder   = 10
	picturesAtHome  = 3
	averagePageSize = 2511
)

type file struct {
	path string
	kind kind
	// size is a goal, which a format meets as nearly as it can.
	size int
	// links are what a page embeds or leads to.
	links []*file
}

type folder struct {
	path    string
	pages   []*file
	isGroup bool
}

// A layout is one of the copies of Table 1 that make up a site.
type layout struct {
	*author
	files   []*file
	folders []folder
}

func partPath(part int) string {
	if part == 0 {
		return ""
	}
	return fmt.Sprint("site", part+1)
}

func plan(o Options, part int) []*file {
	root := partPath(part)
	l := layout{author: newAuthor(o.Seed, root)}
	home := l.addPages(root)
	if part+1 < o.Scale {
		home.links = append(home.links, &file{path: path.Join(partPath(part+1), "index.html")})
	}
	kinds := attachmentKinds()
	for i := range picturesAtHome {
		home.links = append(home.links, l.add(root, fmt.Sprint("banner", i+1), kinds[0]))
	}
	for _, k := range kinds {
		for i, f := range l.places(k) {
			page := f.pages[l.IntN(len(f.pages))]
			page.links = append(page.links, l.add(f.path, fmt.Sprint(k.extension, i+1), k))
		}
	}
	return l.files
}

func (l *layout) add(dir, name string, k kind) *file {
	f := &file{path: path.Join(dir, name+"."+k.extension), kind: k, size: k.size}
	// Each file gives up to a quarter of its size to the one before, so the average stays.
	if n := len(l.files); n > 0 && l.files[n-1].kind.extension == k.extension {
		shift := l.IntN(k.size/2) - k.size/4
		f.size, l.files[n-1].size = f.size-shift, l.files[n-1].size+shift
	}
	l.files = append(l.files, f)
	return f
}

func (l *layout) addPages(root string) (home *file) {
	html := kind{extension: "html", size: averagePageSize, make: (*author).html}
	home = l.add(root, "index", html)
	for g := range groups {
		dir := path.Join(root, fmt.Sprint("group", g+1))
		index := l.add(dir, "index", html)
		home.links, index.links = append(home.links, index), []*file{home}
		l.folders = append(l.folders, folder{path: dir, pages: []*file{index}, isGroup: true})
		for d := range foldersInGroup {
			below := folder{path: path.Join(dir, fmt.Sprint("dir", d+1))}
			for p, before := 0, index; p < pagesInFolder; p++ {
				page := l.add(below.path, fmt.Sprint("page", p+1), html)
				before.links, page.links = append(before.links, page), []*file{index}
				below.pages, before = append(below.pages, page), page
			}
			l.folders = append(l.folders, below)
		}
	}
	return home
}

// places returns a folder for each file of a kind. What is left after the
// fewest goes to folders chosen at random, one to each.
func (l *layout) places(k kind) (places []folder) {
	for _, f := range l.folders {
		fewest := k.inFolder
		if f.isGroup {
			fewest = k.inGroup
		}
		places = append(places, slices.Repeat([]folder{f}, fewest)...)
	}
	for _, i := range l.Perm(len(l.folders))[:k.count-len(places)] {
		places = append(places, l.folders[i])
	}
	return places
}
