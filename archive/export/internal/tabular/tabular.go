// Package tabular writes rows as CSV, JSON Lines or Parquet.
//
// A row is a struct whose fields are the columns, named by the tags json and parquet.
// They are of the types string, int64, float64, bool and time.Time, or pointers to
// those where a value may be missing. Text must be valid UTF-8.
package tabular

import (
	"bufio"
	"encoding/json"
	"io"
)

// A Writer writes one table. The table is whole only once Finish has succeeded.
type Writer[Row any] interface {
	Write(rows []Row) error
	Finish() error
}

const bufferSize = 64 << 10

type jsonWriter[Row any] struct {
	out     *bufio.Writer
	encoder *json.Encoder
}

// NewJSONLines writes an object for each row, with null for a missing value.
func NewJSONLines[Row any](w io.Writer) Writer[Row] {
	out := bufio.NewWriterSize(w, bufferSize)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return &jsonWriter[Row]{out: out, encoder: encoder}
}

func (w *jsonWriter[Row]) Write(rows []Row) error {
	for i := range rows {
		if err := w.encoder.Encode(&rows[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter[Row]) Finish() error { return w.out.Flush() }
