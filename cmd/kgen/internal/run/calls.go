package run

import "github.com/kgen/kgen/runtime"

// calls holds an op's two passes, bound to their tensors. Each op has a method that fills it.
type calls[T runtime.Float] struct {
	*workspace
	forward, backward pass
	results           []result[T]
}

type options = []runtime.Option

// run binds the op's tensors, times its passes, and reports or saves the results.
func (c *calls[T]) run(bind func()) (*Report, error) {
	w := c.workspace
	bind()
	w.refuseUnused()
	if w.err != nil {
		return nil, w.err
	}
	report, err := w.measure(c.forward, c.backward)
	if err != nil {
		return nil, w.withFiles(err)
	}
	report.Warnings, report.samples = w.warnings, w.samples
	if w.Out == "" {
		report.previews = c.previews()
	} else {
		c.save()
	}
	if w.err != nil {
		return nil, w.err
	}
	return report, nil
}

func (c *calls[T]) both(opts ...runtime.Option) {
	c.forward.add(opts...)
	c.backward.add(opts...)
}

// input returns the array of a flag, or the zero Tensor if the flag is not given.
func (c *calls[T]) input(flag string) runtime.Tensor[T] {
	if c.arrays[flag] == nil {
		return runtime.Tensor[T]{}
	}
	return onDevice(c.workspace, rounded[T](c.workspace, flag))
}

func (c *calls[T]) output(name string, shape []int) runtime.Tensor[T] {
	tensor := zeros[T](c.workspace, name+".npy", shape)
	c.results = append(c.results, result[T]{name, tensor})
	return tensor
}

// gradient returns the output for the gradient of a flag's array, or the zero Tensor if there is none to compute.
func (c *calls[T]) gradient(flag string) runtime.Tensor[T] {
	if c.Grad == "" || c.arrays[flag] == nil {
		return runtime.Tensor[T]{}
	}
	return c.output("d"+flag, c.shape(flag))
}
