package papersite

import (
	"slices"
	"time"
)

func asfObject(id string, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return slices.Concat(guid(id), u64(int64(24+len(body))), body)
}

// wmv is an ASF file with a frame for each second, one to a packet. The frames
// are PNG, since Go has no encoder for Microsoft's own codecs.
func (a *author) wmv(f *file) []byte {
	const frames, besideFrames = 3, 900
	bounds := frame(float64(f.size-besideFrames) / 3 / frames)
	var (
		packets    []byte
		packetSize int
	)
	for i := range frames {
		const keyFrameOfStream1 = 0x81
		picture, at := encodePNG(a.grain(bounds)), i*1000
		packet := slices.Concat([]byte{0x82, 0, 0, 0, 0x5D}, u32(at), u16(1000),
			[]byte{keyFrameOfStream1, byte(i + 1)}, u32(0), []byte{8}, u32(len(picture), at), picture)
		// Uncompressed frames all have one size, as packets must.
		packets, packetSize = append(packets, packet...), len(packet)
	}
	fileID, length := a.noise(16), ticks(frames*time.Second)
	data := asfObject("75B22636-668E-11CF-A6D9-00AA0062CE6C", fileID, u64(frames), u16(0x0101), packets)

	bitmap := slices.Concat(u32(40, bounds.Dx(), bounds.Dy()), u16(1, 24), []byte("MPNG"), u32(3*bounds.Dx()*bounds.Dy()), zeros(16))
	video := slices.Concat(u32(bounds.Dx(), bounds.Dy()), []byte{2}, u16(len(bitmap)), bitmap)
	title, creator := wide(a.title+"\x00"), wide(a.creator+"\x00")
	header := func(fileSize int) []byte {
		const objects, seekable = 4, 2
		return asfObject("75B22630-668E-11CF-A6D9-00AA0062CE6C", u32(objects), []byte{1, 2},
			asfObject("8CABDCA1-A947-11CF-8EE4-00C00C205365", // file properties
				fileID, u64(int64(fileSize)), fileTime(a.created), u64(frames, length, length, 0), u32(seekable, packetSize, packetSize, 8*packetSize)),
			asfObject("5FBF03B5-A92E-11CF-8EE3-00C00C205365", // an empty extension
				guid("ABD3D211-A9BA-11CF-8EE6-00C00C205365"), u16(6), u32(0)),
			asfObject("75B22633-668E-11CF-A6D9-00AA0062CE6C", // content description
				u16(len(title), len(creator), 0, 0, 0), title, creator),
			asfObject("B7DC0791-A9B7-11CF-8EE6-00C00C205365", // a video stream without error correction
				guid("BC19EFC0-5B4D-11CF-A8FD-00805F5C442B"), guid("20FB5700-5B55-11CF-A8FD-00805F5C442B"), u64(0), u32(len(video), 0), u16(1), u32(0), video))
	}
	return append(header(len(header(0))+len(data)), data...)
}
