package run

import (
	"fmt"
	"io"
	"strings"

	"github.com/kgen/kgen/files"
	"github.com/kgen/kgen/internal/atomicfile"
	"github.com/kgen/kgen/runtime"
)

// A result is a tensor that goes to the file of its name.
type result[T runtime.Float] struct {
	name   string
	tensor runtime.Tensor[T]
}

const previewRows, previewColumns = 4, 6

// previews returns the shape and the top left corner of each result, whose rows run along its last axis.
func (c *calls[T]) previews() []string {
	var previews []string
	for _, r := range c.results {
		shape, data := r.tensor.Shape(), fetch(c.workspace, r.name, r.tensor)
		var text strings.Builder
		fmt.Fprintf(&text, "%s: %s%v\n", r.name, c.Dtype, shape)
		width := 1
		if len(shape) > 0 {
			width = shape[len(shape)-1]
		}
		for row := 0; row*width < len(data); row++ {
			if row == previewRows {
				fmt.Fprintf(&text, "%12s\n", "...")
				break
			}
			values := make([]float64, min(width, previewColumns))
			convert(c.workspace, values, data[row*width:][:len(values)])
			for _, value := range values {
				fmt.Fprintf(&text, " %11.6g", value)
			}
			if width > len(values) {
				text.WriteString(" ...")
			}
			text.WriteByte('\n')
		}
		previews = append(previews, text.String())
	}
	return previews
}

func (c *calls[T]) save() {
	var outputs []atomicfile.File
	for _, r := range c.results {
		outputs = append(outputs, npyFile(c.workspace, r.name, r.tensor))
	}
	c.write(outputs...)
}

// npyFile returns the file of a result, which it brings to the host.
func npyFile[E runtime.Elem](w *workspace, name string, tensor runtime.Tensor[E]) atomicfile.File {
	host := runtime.View(fetch(w, name, tensor)).Reshape(tensor.Shape()...)
	return atomicfile.File{Name: name + ".npy", Write: func(to io.Writer) error { return files.WriteNPY(to, host) }}
}

func (w *workspace) write(outputs ...atomicfile.File) {
	if w.err == nil {
		w.progress.Begin("writing "+w.Out, 0)
		w.ok(atomicfile.Write(w.Out, outputs...))
	}
}
