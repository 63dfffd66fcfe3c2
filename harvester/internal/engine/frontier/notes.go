package frontier

import "strconv"

// Notes are small values that their owners encode.
type Notes struct{ file *file }

// Host is the state of an origin between visits.
func (n *Notes) Host(origin string) Note { return Note{file: n.file, key: hash(origin)} }

// Activity carries a harvest's live figures from one run to the next.
func (n *Notes) Activity() Note { return Note{file: n.file, key: hash(keyActivity)} }

// FrontPage names the first origin in a group, such as a server's, to show a front page.
func (n *Notes) FrontPage(group, digest string) Note {
	return Note{file: n.file, key: hash(keyFrontPage + group + " " + digest)}
}

// Template is what samples in the browser have shown of the pages with one template.
func (n *Notes) Template(name string) Note { return Note{file: n.file, key: hash(keyTemplate + name)} }

// SkippedPage is one of a template's pages that were not opened.
func (n *Notes) SkippedPage(template string, slot int) Note {
	return Note{file: n.file, key: hash(keySkipped + template + " " + strconv.Itoa(slot))}
}

// A Note is one stored value.
type Note struct {
	file *file
	key  int64
}

// Load returns nil if nothing was saved.
func (n Note) Load() []byte {
	for row := range n.file.rows("SELECT note FROM notes WHERE origin = ?", n.key) {
		return row.ColumnBlob(0, nil)
	}
	return nil
}

// Save replaces the value.
func (n Note) Save(value []byte) {
	n.file.exec("INSERT OR REPLACE INTO notes VALUES (?, ?)", n.key, value)
}
