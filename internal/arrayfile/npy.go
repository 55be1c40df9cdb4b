package arrayfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 16
)

// newReader reads the header of a .npy stream of size bytes. name is for messages.
func newReader(name string, source io.Reader, size int64) (*Reader, error) {
	h, headerBytes, err := readHeader(source)
	if err == nil && size != unknownSize {
		err = h.checkDataBytes(size - int64(headerBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Reader{h, name, source, size != unknownSize}, nil
}

// readHeader also returns how many bytes it has read.
func readHeader(r io.Reader) (Header, int, error) {
	var start [len(magic) + 2]byte
	n, err := io.ReadFull(r, start[:])
	switch {
	case errors.Is(err, io.EOF):
		return Header{}, 0, errors.New("the file is empty")
	case strings.HasPrefix(string(start[:n]), "PK"):
		return Header{}, 0, fmt.Errorf("not a .npy file but a zip archive, such as torch.save writes; arrays are read from %s", Kinds)
	case !strings.HasPrefix(magic, string(start[:min(n, len(magic))])):
		return Header{}, 0, fmt.Errorf("not a .npy file: it starts with %q; arrays are read from %s", start[:n], Kinds)
	case err != nil:
		return Header{}, 0, headerCut(err)
	}
	major, minor := start[len(magic)], start[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return Header{}, 0, fmt.Errorf("the .npy version is %d.%d, not 1.0, 2.0 or 3.0", major, minor)
	}
	var length [4]byte
	lengthBytes := len(length)
	if major == 1 {
		lengthBytes = 2
	}
	if _, err := io.ReadFull(r, length[:lengthBytes]); err != nil {
		return Header{}, 0, headerCut(err)
	}
	textBytes := binary.LittleEndian.Uint32(length[:])
	if textBytes > maxHeaderBytes {
		return Header{}, 0, fmt.Errorf("the header claims %d bytes, and the limit is %d", textBytes, maxHeaderBytes)
	}
	text := make([]byte, textBytes)
	if _, err := io.ReadFull(r, text); err != nil {
		return Header{}, 0, headerCut(err)
	}
	h, err := parseHeader(string(text))
	return h, len(start) + lengthBytes + len(text), err
}

var errHeaderCut = errors.New("the file is cut short inside its header")

func headerCut(err error) error {
	if endedEarly(err) {
		return errHeaderCut
	}
	return err
}

func endedEarly(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

var (
	// headerEntry matches a key of the header's Python dictionary, and a string, a tuple or a word.
	headerEntry = regexp.MustCompile(`^[{,]\s*['"](\w+)['"]\s*:\s*('[^']*'|"[^"]*"|\([^()]*\)|\w+)\s*`)
	headerEnd   = regexp.MustCompile(`^,?\s*}\s*$`)
	fieldList   = regexp.MustCompile(`['"]descr['"]\s*:\s*\[`)
)

// parseHeader parses a dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (5, 3), }.
func parseHeader(text string) (h Header, err error) {
	if fieldList.MatchString(text) {
		return h, errors.New("structured arrays are not supported: save one field")
	}
	text = strings.TrimSpace(text)
	malformed := fmt.Errorf("the header is not a dictionary of descr, fortran_order and shape: %.120q", text)
	values := map[string]string{}
	for !headerEnd.MatchString(text) {
		entry := headerEntry.FindStringSubmatch(text)
		if entry == nil || values[entry[1]] != "" {
			return h, malformed
		}
		values[entry[1]], text = entry[2], text[len(entry[0]):]
	}
	descr, order, shape := values["descr"], values["fortran_order"], values["shape"]
	if len(values) != 3 || descr == "" || order != "True" && order != "False" || !strings.HasPrefix(shape, "(") {
		return h, malformed
	}
	h.fortran = order == "True"
	if h.Type, h.swapped, err = parseType(strings.Trim(descr, `'"`)); err != nil {
		return h, err
	}
	if h.Shape, err = parseShape(shape); err != nil {
		return h, err
	}
	if h.Type.isText() && h.Len() != 1 {
		return h, fmt.Errorf("the array holds %d strings, not numbers", h.Len())
	}
	return h, nil
}

func parseShape(tuple string) ([]int, error) {
	words := strings.Split(strings.Trim(tuple, "()"), ",")
	if last := len(words) - 1; strings.TrimSpace(words[last]) == "" {
		words = words[:last]
	}
	shape := make([]int, len(words))
	for axis, word := range words {
		size, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(word), "L")) // Python 2 wrote 3L
		if err != nil {
			return nil, fmt.Errorf("the shape %.120q is not a tuple of sizes", tuple)
		}
		shape[axis] = size
	}
	return shape, checkShape(shape)
}

// checkShape makes sure that no product of axes overflows, even as bytes of the widest type.
func checkShape(shape []int) error {
	if len(shape) > MaxRank {
		return fmt.Errorf("the array has rank %d, and the limit is %d", len(shape), MaxRank)
	}
	room := math.MaxInt / maxElementBytes
	for _, size := range shape {
		if size < 0 {
			return fmt.Errorf("the shape %v has a negative size", shape)
		}
		if room /= max(size, 1); room == 0 {
			return fmt.Errorf("the shape %v is too large for any memory", shape)
		}
	}
	return nil
}
