package validate

import (
	"compress/lzw"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/sheaf-archive/sheaf/internal/content/inflate"
)

func (c *check) gif(ctx context.Context) error {
	c.checks("signature", "every block up to the trailer", "that each frame lies on the screen and decompresses to its size")
	in := c.cursor()
	screen, err := in.take(13)
	if version := string(screen[:6]); version != "GIF87a" && version != "GIF89a" {
		return c.notA("GIF")
	}
	err = errors.Join(err, skipColourTable(in, screen[10]))
	frames := gifFrames{check: c, in: in, screen: screen, left: maxInflated}
	for err == nil {
		offset := in.offset()
		var kind byte
		switch kind, err = in.ReadByte(); {
		case err != nil:
		case kind == 0x21:
			if err = in.skip(1); err == nil {
				_, err = io.Copy(io.Discard, &gifBlocks{in: in})
			}
		case kind == 0x2C:
			err = frames.next(ctx, offset)
		case kind != 0x3B:
			return malformed(offset, "unknown block 0x%02X", kind)
		case frames.count == 0:
			return malformed(offset, "there is no image")
		default:
			return nil
		}
	}
	return c.cutOff(err, "a block, or before its trailer")
}

func skipColourTable(in cursor, flags byte) error {
	if flags&0x80 == 0 {
		return nil
	}
	return in.skip(3 << (flags&7 + 1))
}

type gifFrames struct {
	*check
	in     cursor
	screen []byte
	count  int
	left   int64 // pixels that may still be decompressed
	lzw    lzw.Reader
	drain  inflate.Drain
}

func (f *gifFrames) next(ctx context.Context, offset int64) error {
	frame, err := f.in.take(9)
	tableErr := skipColourTable(f.in, frame[8])
	codeSize, sizeErr := f.in.ReadByte()
	if err := errors.Join(err, tableErr, sizeErr); err != nil {
		return err
	}
	f.count++
	field := func(of []byte, at int) int64 { return int64(binary.LittleEndian.Uint16(of[at:])) }
	if field(frame, 0)+field(frame, 4) > field(f.screen, 6) || field(frame, 2)+field(frame, 6) > field(f.screen, 8) {
		f.invalid(offset, "frame %d reaches beyond the screen", f.count)
	}
	blocks, want := &gifBlocks{in: f.in}, field(frame, 4)*field(frame, 6)
	got, damage := want, error(nil)
	if f.left -= want; f.left < 0 {
		f.skips("frames beyond 512 million pixels")
	} else {
		f.lzw.Reset(blocks, lzw.LSB, int(codeSize))
		got, damage = f.drain.Copy(ctx, io.Discard, &f.lzw, want+1)
	}
	if _, err := io.Copy(io.Discard, blocks); err != nil {
		return err
	}
	// Many encoders leave out the code that ends the data.
	if got != want || damage != nil && !errors.Is(damage, io.ErrUnexpectedEOF) {
		return malformed(offset, "the data of frame %d is damaged: it does not give its %d pixels", f.count, want)
	}
	return nil
}

// gifBlocks joins a run of sub-blocks.
type gifBlocks struct {
	in   cursor
	left byte
	err  error
}

func (b *gifBlocks) ReadByte() (next byte, err error) {
	if b.err == nil && b.left == 0 {
		if b.left, err = b.in.ReadByte(); err == nil && b.left == 0 {
			b.err = io.EOF
		}
	}
	if b.err == nil && err == nil {
		next, err = b.in.ReadByte()
		b.left--
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		b.err = err
	}
	return next, b.err
}

func (b *gifBlocks) Read(p []byte) (n int, err error) {
	for ; n < len(p); n++ {
		if p[n], err = b.ReadByte(); err != nil {
			break
		}
	}
	return n, err
}
