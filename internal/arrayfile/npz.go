package arrayfile

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
)

// An NPZ is a zip archive of .npy files.
type NPZ struct {
	members map[string]*zip.File
	size    int64
}

// NewNPZ reads the directory of an archive of size bytes.
func NewNPZ(r io.ReaderAt, size int64) (*NPZ, error) {
	zipped, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("not an .npz file, or one that is cut short: %w", err)
	}
	a := &NPZ{map[string]*zip.File{}, size}
	for _, file := range zipped.File { // of two with one name, NumPy reads the last
		if name, isArray := strings.CutSuffix(file.Name, ".npy"); isArray {
			a.members[name] = file
		}
	}
	return a, nil
}

// Names returns the names of the arrays, sorted.
func (a *NPZ) Names() []string { return slices.Sorted(maps.Keys(a.members)) }

// Has reports whether there is an array of that name.
func (a *NPZ) Has(name string) bool { return a.members[name] != nil }

// Open reads the header of an array that there is. Members need no closing: they hold nothing but memory.
func (a *NPZ) Open(name string) (*Reader, error) {
	file := a.members[name]
	member, err := file.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// A member's size is one more claim, unless the archive is long enough to back it.
	size := int64(unknownSize)
	if file.UncompressedSize64 <= uint64(a.size) {
		size = int64(file.UncompressedSize64)
	}
	return newReader(name, member, size)
}

// WriteNPZ writes arrays under their names, uncompressed as numpy.savez does.
func WriteNPZ(w io.Writer, arrays ...*Array) error {
	zipped := zip.NewWriter(w)
	for _, a := range arrays {
		member, err := zipped.CreateHeader(&zip.FileHeader{Name: a.name + ".npy", Method: zip.Store})
		if err != nil {
			return err
		}
		if err := a.WriteNPY(member); err != nil {
			return err
		}
	}
	return zipped.Close()
}
