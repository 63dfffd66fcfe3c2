package tabular

import (
	"io"

	"github.com/parquet-go/parquet-go"
)

// A row group is held in memory until it has about this many bytes, compressed.
const rowGroupSize = 4 << 20

type parquetWriter[Row any] struct {
	file *parquet.GenericWriter[Row]
	// flushed is the file's size after its last row group.
	flushed int64
}

// NewParquet keeps no smallest and largest values of the long columns, since those would
// be held in memory until the end.
func NewParquet[Row any](w io.Writer, longColumns ...string) Writer[Row] {
	options := []parquet.WriterOption{parquet.Compression(&parquet.Snappy), parquet.DataPageStatistics(false)}
	for _, name := range longColumns {
		options = append(options, parquet.SkipPageBounds(name))
	}
	return &parquetWriter[Row]{file: parquet.NewGenericWriter[Row](w, options...)}
}

func (w *parquetWriter[Row]) Write(rows []Row) error {
	if _, err := w.file.Write(rows); err != nil {
		return err
	}
	if w.file.Size()-w.flushed < rowGroupSize {
		return nil
	}
	err := w.file.Flush()
	w.flushed = w.file.Size()
	return err
}

func (w *parquetWriter[Row]) Finish() error { return w.file.Close() }
