package matrixfile

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kgen/kgen/internal/memory"
)

// readText reads a text file of fileBytes, or 0 if that is unknown. Matrix Market's banner outweighs what the name says.
func readText(file io.Reader, fileBytes int64, named fileKind, size Size, budget *memory.Budget) (*Matrix, error) {
	text, compressed, err := decompress(file, budget)
	if err != nil {
		return nil, err
	}
	s := newScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	s.longLines = named == smtxFile
	switch err := s.nextLine(false); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty")
	case err != nil && named == unknownFile:
		return nil, fmt.Errorf("%w; patterns are read from %s", err, patternFiles)
	case err != nil:
		return nil, err
	case named == smtxFile:
		return readSMTX(s, fileBytes, budget)
	case named == marketFile || atBanner(s):
		return readMarket(s, fileBytes, budget)
	case named == unknownFile:
		return nil, fmt.Errorf("the file has neither a known ending nor Matrix Market's banner; patterns are read from %s", patternFiles)
	case compressed:
		fileBytes = 0
	}
	return readEdges(s, fileBytes, size, budget)
}

var bzip2Start = regexp.MustCompile(`^BZh[1-9]`)

// decompress goes by the content and not by the name, since browsers unpack files but keep ".gz".
func decompress(file io.Reader, budget *memory.Budget) (text io.Reader, compressed bool, err error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	switch start, _ := buffered.Peek(4); { // an error comes again with the next read
	case bzip2Start.Match(start):
		text = bzip2.NewReader(buffered)
	case len(start) < 2 || string(start[:2]) != "\x1f\x8b":
		return buffered, false, nil
	default:
		if text, err = gzip.NewReader(buffered); err != nil {
			return nil, true, fmt.Errorf("the gzip header is damaged or cut short: %w", err)
		}
	}
	return &metered{source: text, budget: budget}, true, nil
}

// metered counts decompressed bytes against a budget.
type metered struct {
	source  io.Reader
	budget  *memory.Budget
	refusal error // final, since the bytes that were refused are gone
}

func (m *metered) Read(p []byte) (int, error) {
	if m.refusal != nil {
		return 0, m.refusal
	}
	n, err := m.source.Read(p)
	if m.refusal = m.budget.Reserve("more decompressed text", n, 1); m.refusal != nil {
		return 0, m.refusal
	}
	return n, err
}
