package files

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/atomicfile"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
)

// ReadTensor returns an array as a row-major tensor. Any numbers can be read as floats, and are rounded as by
// [runtime.Convert]. Integers must fit T, and for bool be 0 or 1. Of an archive, only that array is read.
func ReadTensor[T runtime.Elem](path string, opts ...Option) (runtime.Tensor[T], error) {
	array, err := arrayfile.ReadFile(path, newReading(opts).budget)
	if err != nil {
		return runtime.Tensor[T]{}, err
	}
	return arrayfile.Tensor[T](array)
}

// Names returns the names of the arrays in an .npz or .safetensors file, sorted.
func Names(path string, opts ...Option) ([]string, error) {
	return arrayfile.Names(path, newReading(opts).budget)
}

// WriteNPY writes a tensor on the host, with any strides, in the format .npy. A dtype that NumPy lacks is widened to float32.
func WriteNPY[T runtime.Elem](w io.Writer, t runtime.Tensor[T]) error {
	array, err := arrayfile.FromTensor("the tensor", t, memory.NewBudget(0))
	if err != nil {
		return err
	}
	return array.WriteNPY(w)
}

// WriteTensor writes a .npy file, as [WriteNPY] does.
func WriteTensor[T runtime.Elem](path string, t runtime.Tensor[T]) error {
	if !strings.EqualFold(filepath.Ext(path), ".npy") {
		return fmt.Errorf("%s: the name must end in .npy; WriteArchive writes .npz and .safetensors", path)
	}
	return atomicfile.WriteFile(path, func(w io.Writer) error { return WriteNPY(w, t) })
}

// A Member is a tensor of any type, and its name in an archive.
type Member struct {
	name  string
	array func(*memory.Budget) (*arrayfile.Array, error)
}

// Named returns a member for [WriteArchive].
func Named[T runtime.Elem](name string, t runtime.Tensor[T]) Member {
	return Member{name, func(budget *memory.Budget) (*arrayfile.Array, error) { return arrayfile.FromTensor(name, t, budget) }}
}

// WriteArchive writes an .npz or .safetensors file, in place of any old one. A dtype that the format lacks is widened to float32.
func WriteArchive(path string, members ...Member) error {
	encode, known := map[string]func(io.Writer, ...*arrayfile.Array) error{
		".npz": arrayfile.WriteNPZ, ".safetensors": arrayfile.WriteSafetensors,
	}[strings.ToLower(filepath.Ext(path))]
	if !known {
		return fmt.Errorf("%s: the name must end in .npz or .safetensors", path)
	}
	arrays, err := arraysOf(members)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.WriteFile(path, func(w io.Writer) error { return encode(w, arrays...) })
}

func arraysOf(members []Member) (arrays []*arrayfile.Array, err error) {
	taken, budget := map[string]bool{}, memory.NewBudget(0)
	for _, m := range members {
		if m.name == "" {
			return nil, errors.New("a member has no name")
		} else if taken[m.name] {
			return nil, fmt.Errorf("two members have the name %q", m.name)
		}
		array, err := m.array(budget)
		if err != nil {
			return nil, err
		}
		taken[m.name], arrays = true, append(arrays, array)
	}
	return arrays, nil
}
