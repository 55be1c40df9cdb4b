package matrixfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/memory"
)

type fileKind int

const (
	unknownFile fileKind = iota
	marketFile
	edgesFile
	smtxFile
	npzFile
)

var fileKinds = map[string]fileKind{
	".mtx": marketFile, ".smtx": smtxFile, ".npz": npzFile,
	".txt": edgesFile, ".csv": edgesFile, ".tsv": edgesFile, ".edges": edgesFile,
}

const textEndings = ".mtx, .smtx, .txt, .csv, .tsv or .edges"

// patternFiles lists the files that can hold a pattern, for messages.
const patternFiles = textEndings + ", each perhaps with .gz or .bz2; SciPy's .npz; or an array in " + arrayfile.Kinds

// endings returns, in lower case, the ending that names the format and the one of a compression after it.
func endings(path string) (format, compression string) {
	path = strings.ToLower(path)
	if last := filepath.Ext(path); last == ".gz" || last == ".bz2" {
		compression = last
	}
	return filepath.Ext(strings.TrimSuffix(path, compression)), compression
}

func kindOf(path string) fileKind {
	format, compression := endings(path)
	if fileKinds[format] == npzFile && compression != "" {
		return unknownFile
	}
	return fileKinds[format]
}

// Recognizes reports whether path has the ending of a sparse matrix, in any letter case.
func Recognizes(path string) bool { return kindOf(path) != unknownFile }

// Read reads the format that the end of path names, or else Matrix Market. size is for an edge list.
// Errors name the file, the line or position, and the cause.
func Read(path string, size Size, budget *memory.Budget) (*Matrix, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var m *Matrix
	if kind := kindOf(path); kind == npzFile {
		m, err = readNPZ(f, info.Size(), budget)
	} else {
		m, err = readText(f, info.Size(), kind, size, budget)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
