package run

import (
	"errors"
	goruntime "runtime"
	"slices"
	"time"

	"github.com/kgen/kgen/runtime"
)

// bytesPerTime is a timed call's share of the report, and of its text.
const bytesPerTime = 48

var passNames = [...]string{"forward", "backward"}

// A pass is the forward or the backward call of an op.
type pass struct {
	call    func(*runtime.Pattern, options) error
	options options
	// restore, if set, puts back what the call both reads and overwrites.
	restore func() error
}

func (p *pass) add(opts ...runtime.Option) { p.options = append(p.options, opts...) }

// measure runs forward and, if there is a gradient, backward. A variant is
// forced on each pass that can use it, and at least one must.
func (w *workspace) measure(forward, backward pass) (*Report, error) {
	passes := []pass{forward, backward}
	if w.Grad == "" {
		passes = passes[:1]
	}
	if err := w.budget.Reserve("the times of --repeat", w.Repeat, len(passes)*bytesPerTime); err != nil {
		return nil, err
	}
	if w.Repeat > 0 {
		goruntime.GC() // or the garbage of reading is collected during the timed calls
	}

	var steps [2]*Step
	var refusals []error
	for i, p := range passes {
		p.add(w.Options...)
		if w.Once {
			p.add(runtime.Once())
		}
		if w.stream != nil {
			p.add(runtime.On(w.stream))
		}
		var err error
		if w.Variant != "" {
			if steps[i], err = w.repeat(passNames[i], p, runtime.Variant(w.Variant)); err == nil {
				continue
			}
			if !errors.Is(err, runtime.ErrOption) {
				return nil, err
			}
			if refusals = append(refusals, err); len(refusals) == len(passes) {
				return nil, errors.Join(refusals...)
			}
		}
		if steps[i], err = w.repeat(passNames[i], p); err != nil {
			return nil, err
		}
	}
	return &Report{Forward: steps[0], Backward: steps[1]}, nil
}

// repeat makes the warm-up call, which tells what runs, and then the timed ones.
func (w *workspace) repeat(name string, p pass, more ...runtime.Option) (*Step, error) {
	w.progress.Begin(name, 1+w.Repeat)
	var choice runtime.Choice
	opts := slices.Concat(p.options, more)
	if w.masked() {
		opts = slices.Insert(opts, 0, runtime.Mask(w.pattern))
	}
	if _, err := w.callOnce(p, append(opts, runtime.Explain(&choice))); err != nil {
		return nil, err
	}
	step := &Step{Variant: choice.Variant, Target: choice.Target, Nanoseconds: make([]int64, w.Repeat), reason: choice.Reason}
	for i := range step.Nanoseconds {
		w.progress.Advance()
		elapsed, err := w.callOnce(p, opts)
		if err != nil {
			return nil, err
		}
		step.Nanoseconds[i] = elapsed.Nanoseconds()
	}
	return step, nil
}

// masked reports whether the op takes its pattern as an option, which is then the first.
func (w *workspace) masked() bool { return w.Op == Softmax && w.pattern != nil }

// callOnce times one call, which under --once starts from the index arrays.
func (w *workspace) callOnce(p pass, opts options) (_ time.Duration, err error) {
	if p.restore != nil {
		if err := p.restore(); err != nil {
			return 0, err
		}
	}
	pattern, start := w.pattern, time.Now()
	if w.Once && pattern != nil {
		if pattern, err = w.build(w.samples); err != nil {
			return 0, err
		}
		defer pattern.Release()
		if w.masked() {
			opts[0] = runtime.Mask(pattern)
		}
	}
	if w.stream != nil {
		return w.stream.Time(func() error { return p.call(pattern, opts) })
	}
	err = p.call(pattern, opts)
	return time.Since(start), err
}
