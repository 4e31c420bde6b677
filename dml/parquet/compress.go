package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// Compression is how pages are packed.
type Compression = format.CompressionCodec

// The compressions that can be written.
const (
	Uncompressed = format.Uncompressed
	Snappy       = format.Snappy
	Gzip         = format.Gzip
	Zstd         = format.Zstd
)

// inflater unpacks pages for one worker.
type inflater struct{ zstd *zstd.Decoder }

// inflate appends the size bytes that src holds.
func (z *inflater) inflate(dst, src []byte, codec Compression, size int) (out []byte, err error) {
	// No byte of Snappy or LZ4 stands for more than this many.
	const bestRatio = 256
	at, got := len(dst), 0
	if codec == Uncompressed || size == 0 {
		codec, src = Uncompressed, src[:min(size, len(src))]
	}
	if (codec == Snappy || codec == format.Lz4 || codec == format.Lz4Raw) && size > bestRatio*len(src) {
		return dst, damaged("a page of %d bytes claims to hold %d", len(src), size)
	}
	room := func() []byte { dst = slices.Grow(dst, size+padding); return dst[at : at+size] }
	switch codec {
	case Uncompressed:
		dst, got = append(dst, src...), len(src)
	case Snappy:
		if got, err = s2.DecodedLen(src); err == nil && got == size {
			_, err = s2.Decode(room(), src)
		}
	case format.Lz4Raw:
		got, err = lz4.UncompressBlock(src, room())
	case format.Lz4:
		if got = size; !inflateHadoop(room(), src) {
			got, err = lz4.UncompressBlock(src, room())
		}
	case Zstd:
		if z.zstd == nil {
			// Only an option out of range is an error.
			z.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		}
		out, err = z.zstd.DecodeAll(src, room()[:0:size+padding])
		got = copy(dst[at:at+size+padding], out)
	case Gzip, format.Brotli:
		var stream io.Reader
		if codec == format.Brotli {
			stream = brotli.NewReader(bytes.NewReader(src))
		} else if stream, err = gzip.NewReader(bytes.NewReader(src)); err != nil {
			break
		}
		buffer := bytes.NewBuffer(dst)
		_, err = buffer.ReadFrom(io.LimitReader(stream, int64(size)+1))
		dst, got = buffer.Bytes(), buffer.Len()-at
	default:
		return dst, fmt.Errorf("its compression, %v, is not supported", codec)
	}
	if err != nil {
		return dst, damaged("a page cannot be decompressed: %v", err)
	} else if got != size {
		return dst, damaged("a page holds %d bytes, and its header says %d", got, size)
	}
	return slices.Grow(dst[:at+size], padding), nil
}

// inflateHadoop fills dst from LZ4 blocks that each follow their two sizes, if that is what src holds.
func inflateHadoop(dst, src []byte) bool {
	for len(src) >= 8 {
		plain, packed := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; plain > len(dst) || packed > len(src) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:packed], dst[:plain]); err != nil || n != plain {
			return false
		}
		dst, src = dst[plain:], src[packed:]
	}
	return len(dst) == 0 && len(src) == 0
}

// deflater packs pages for one worker.
type deflater struct {
	gzip   *gzip.Writer
	zstd   *zstd.Encoder
	packed []byte
}

// deflate returns bytes that last until the next call.
func (z *deflater) deflate(plain []byte, codec Compression) []byte {
	switch codec {
	case Snappy:
		z.packed = s2.EncodeSnappy(z.packed[:cap(z.packed)], plain)
	case Zstd:
		if z.zstd == nil {
			z.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
		}
		z.packed = z.zstd.EncodeAll(plain, z.packed[:0])
	case Gzip:
		packed := bytes.NewBuffer(z.packed[:0])
		if z.gzip == nil {
			z.gzip = gzip.NewWriter(packed)
		}
		z.gzip.Reset(packed)
		// Neither can fail on a bytes.Buffer.
		_, _ = z.gzip.Write(plain)
		_ = z.gzip.Close()
		z.packed = packed.Bytes()
	default:
		return plain
	}
	return z.packed
}
