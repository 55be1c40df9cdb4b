package arrayfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/memory"
)

// Kinds lists the files that [ReadFile] takes, for messages.
const Kinds = ".npy, FILE.npz:NAME or FILE.safetensors:NAME"

// A name may hold colons itself, and so may a path.
var memberPath = regexp.MustCompile(`(?is)^(.*?\.(npz|safetensors))(?::(.*))?$`)

// splitPath parts "FILE.npz:NAME". The format is "" for a file that is no archive.
func splitPath(path string) (file, format, member string) {
	if parts := memberPath.FindStringSubmatch(path); parts != nil {
		return parts[1], strings.ToLower(parts[2]), parts[3]
	}
	return path, "", ""
}

// Recognizes reports whether path names a dense array for sure. An .npz file with no NAME may be a sparse matrix.
func Recognizes(path string) bool {
	file, format, _ := splitPath(path)
	return format == "safetensors" || file != path || strings.HasSuffix(strings.ToLower(path), ".npy")
}

// An archive is a file of arrays that have names.
type archive interface {
	Names() []string // sorted
	Open(name string) (*Reader, error)
}

// open opens a file, and unless it is a plain .npy also reads its list of arrays.
func open(path, format string, budget *memory.Budget) (f *os.File, size int64, members archive, err error) {
	if f, err = os.Open(path); err != nil {
		return nil, 0, nil, err
	}
	size = unknownSize
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	switch {
	case format == "":
	case size == unknownSize:
		err = fmt.Errorf("an .%s must be a plain file, not a pipe or a folder", format)
	case format == "npz":
		members, err = NewNPZ(f, size)
	default:
		members, err = newSafetensors(f, size, budget)
	}
	if err != nil {
		f.Close()
		return nil, 0, nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, size, members, nil
}

// Names returns the names of the arrays in an .npz or .safetensors file, sorted.
func Names(path string, budget *memory.Budget) ([]string, error) {
	file, format, _ := splitPath(path)
	if format == "" || file != path {
		return nil, fmt.Errorf("%s: only an .npz or a .safetensors file has names for its arrays", path)
	}
	f, _, members, err := open(file, format, budget)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return members.Names(), nil
}

// ReadFile reads a .npy file, or one array of an archive. Its errors, and those of the array, name the file.
func ReadFile(path string, budget *memory.Budget) (*Array, error) {
	file, format, member := splitPath(path)
	f, size, members, err := open(file, format, budget)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if members == nil {
		return readNPY(path, f, size, budget)
	}
	if member, err = choose(members.Names(), member); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	r, err := members.Open(member)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", file, err)
	}
	r.name = file + ":" + member
	return r.Load(budget)
}

func readNPY(name string, source io.Reader, size int64, budget *memory.Budget) (*Array, error) {
	r, err := newReader(name, source, size)
	if err != nil {
		return nil, err
	}
	return r.Load(budget)
}

// choose returns the name that is asked for, or with none the only one that there is.
func choose(names []string, asked string) (string, error) {
	switch {
	case slices.Contains(names, asked):
		return asked, nil
	case len(names) == 0:
		return "", errors.New("the file holds no array")
	case asked == "" && len(names) == 1:
		return names[0], nil
	case asked == "":
		return "", fmt.Errorf("the file holds %d arrays, so put a colon and a name after it: %s", len(names), nearest(names, ""))
	}
	return "", fmt.Errorf("there is no array %.100q; the names are %s", asked, nearest(names, asked))
}

// nearest quotes the sorted names around one. A model has hundreds.
func nearest(names []string, name string) string {
	const most = 12
	at, _ := slices.BinarySearch(names, name)
	at = max(0, min(at-most/2, len(names)-most))
	text := strings.Trim(fmt.Sprintf("%.100q", names[at:min(at+most, len(names))]), "[]")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
