package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

const (
	formatName = "otelrdma-recording"
	// Version is the format that this release writes. It reads all earlier ones.
	Version = 1
)

// These limits keep a damaged file from using up the memory. A moment of 256 ports takes about 1 MiB and 50,000 values.
const (
	MaxMoments    = 10_000
	maxSize       = 128 << 20
	maxMomentSize = 16 << 20
	maxValues     = 1 << 20 // A short value can take far more memory than its text.
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Moments int    `json:"moments"`
}

// Recording keeps its moments as text, so that only one at a time takes its full size in memory.
type Recording struct {
	moments [][]byte
	size    int
}

// Len returns the number of moments.
func (r *Recording) Len() int { return len(r.moments) }

// Add appends a moment.
func (r *Recording) Add(m *Moment) error {
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return r.addLine(line)
}

func (r *Recording) addLine(line []byte) error {
	// Nearly every value follows a comma or a brace, so they can be counted before anything is decoded.
	values := bytes.Count(line, []byte(",")) + bytes.Count(line, []byte("{"))
	switch {
	case len(line) > maxMomentSize || values > maxValues:
		return errMomentTooLarge
	case r.size+len(line) > maxSize:
		return fmt.Errorf("larger than the limit of %d MiB uncompressed", maxSize>>20)
	case len(r.moments) == MaxMoments:
		return fmt.Errorf("more than the limit of %d moments", MaxMoments)
	}
	r.moments = append(r.moments, line)
	r.size += len(line)
	return nil
}

var errMomentTooLarge = fmt.Errorf("a moment exceeds the limit of %d MiB or %d values", maxMomentSize>>20, maxValues)

func (r *Recording) moment(i int) *Moment {
	m := new(Moment)
	_ = m.UnmarshalJSON(r.moments[i]) // The line was checked when it was added.
	return m
}

// Write stores the recording as gzip-compressed lines of JSON.
func (r *Recording) Write(w io.Writer) error {
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestCompression) // It fails only for a wrong level.
	if err := json.NewEncoder(compressed).Encode(header{Format: formatName, Version: Version, Moments: len(r.moments)}); err != nil {
		return err
	}
	for _, line := range r.moments {
		if _, err := fmt.Fprintf(compressed, "%s\n", line); err != nil {
			return err
		}
	}
	return compressed.Close()
}

// Read loads and checks a whole recording, compressed or not.
func Read(from io.Reader) (*Recording, error) {
	r, err := read(bufio.NewReader(from))
	if err != nil {
		return nil, fmt.Errorf("%w recording: %w", fault.ErrMalformed, err)
	}
	return r, nil
}

func read(input *bufio.Reader) (*Recording, error) {
	plain, err := decompress(input)
	if err != nil {
		return nil, err
	}
	// Blank lines do not count towards maxSize, so the input needs a limit of its own.
	lines := bufio.NewScanner(io.LimitReader(plain, 2*maxSize))
	lines.Buffer(nil, maxMomentSize+len("\r\n"))
	head, err := readHeader(lines)
	if err != nil {
		return nil, err
	}
	r := new(Recording)
	for lines.Scan() && lines.Err() == nil {
		line := text.Trim(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := r.addLine(bytes.Clone(line)); err != nil {
			return nil, err
		}
		if err := checkLine(line); err != nil {
			return nil, fmt.Errorf("moment %d: %w", r.Len(), err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errMomentTooLarge
	case err != nil:
		return nil, err
	case r.Len() == 0 || r.Len() != head.Moments:
		return nil, fmt.Errorf("it has %d moments and announces %d", r.Len(), head.Moments)
	}
	return r, nil
}

// decompress also accepts a recording that somebody has unpacked, to read or to edit it.
func decompress(input *bufio.Reader) (io.Reader, error) {
	const gzipMagic = "\x1f\x8b"
	start, _ := input.Peek(len(gzipMagic))
	if string(start) != gzipMagic {
		return input, nil
	}
	return gzip.NewReader(input)
}

var errNotARecording = errors.New("not made by 'otelrdma record'")

func readHeader(lines *bufio.Scanner) (header, error) {
	if !lines.Scan() {
		return header{}, errNotARecording
	}
	var head header
	err := json.Unmarshal(text.Trim(lines.Bytes()), &head)
	if err != nil || head.Format != formatName {
		return header{}, errNotARecording
	}
	if head.Version < 1 || head.Version > Version {
		return header{}, fmt.Errorf("format version %d, but this release reads up to %d", head.Version, Version)
	}
	return head, nil
}

func checkLine(line []byte) error {
	var m Moment
	if err := m.UnmarshalJSON(line); err != nil {
		return err
	}
	return m.check()
}
