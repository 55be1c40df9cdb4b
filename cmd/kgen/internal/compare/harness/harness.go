package harness

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/kerneltest"
)

// portable is the name under which [runtime.Variant] takes the portable kernels.
const portable = "go"

type harness struct {
	Request
	emit func(Event)
}

// errRestart ends a process whose GPU context a wrong kernel may have ruined.
var errRestart = errors.New("a GPU kernel failed")

// Main serves the request that [RequestVariable] names.
func Main() error {
	h := harness{emit: func(e Event) {
		line, _ := json.Marshal(e) // every number in an event is finite
		fmt.Printf("%s%s\n", Marker, line)
	}}
	file, err := os.Open(os.Getenv(RequestVariable))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := gob.NewDecoder(file).Decode(&h.Request); err != nil {
		return err
	}
	if !hasAssembly() { // a build tag can turn it off here, and not in kgen itself
		h.Targets = []abi.Target{abi.Go}
	}
	if err := h.checkDtypes(); err != nil {
		h.emit(Event{Outcome: &Outcome{Error: err.Error(), Usage: true}})
		return nil
	}
	var outcome Outcome
	if err := h.run(); errors.Is(err, errRestart) {
		return nil
	} else if err != nil {
		outcome.Error = err.Error()
	}
	h.emit(Event{Outcome: &outcome})
	return nil
}

func hasAssembly() bool {
	var choice runtime.Choice
	x := runtime.Make[float32](8)
	return runtime.Softmax(x, x, 0, runtime.Explain(&choice)) == nil && choice.Target != abi.Go.String()
}

func (h *harness) checkDtypes() error {
	var names []string
	for _, d := range abi.Dtypes() {
		names = append(names, d.Name)
	}
	for _, name := range h.Dtypes {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unknown dtype %q: the dtypes are %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

func (h *harness) run() error {
	if h.NoGPU == "" {
		if err := openGPU(); err != nil {
			h.NoGPU = err.Error()
		}
	}
	comparisons := h.plan()
	var checked []*abi.Variant
	for _, c := range comparisons {
		for _, v := range c.kernels {
			if v.Name == portable || slices.Contains(checked, v) || h.faulty(v) {
				continue
			}
			checked = append(checked, v)
			if err := h.check(v); err != nil {
				return err
			}
		}
	}
	for i, c := range comparisons {
		if err := h.race(c, fmt.Sprintf("timing %d of %d: %s %s", i+1, len(comparisons), c.name(), c.shape())); err != nil {
			return err
		}
	}
	return nil
}

func (h *harness) step(kernel, progress string) { h.emit(Event{Step: &Step{kernel, progress}}) }

// reject reports a wrong kernel, which then runs no more.
func (h *harness) reject(v *abi.Variant, cause error) error {
	h.Faulty = append(h.Faulty, v.Name)
	h.emit(Event{Fault: &Remark{v.Name, strings.TrimPrefix(cause.Error(), v.Name+": ")}})
	if v.Target == abi.CUDA {
		return errRestart
	}
	return nil
}

func (h *harness) check(v *abi.Variant) (err error) {
	h.step(v.Name, "checking "+v.Name)
	if v.Target == abi.CUDA {
		err = checkOnGPU(v, h.Small)
	} else {
		_, err = kerneltest.Verify(v)
	}
	if err != nil {
		return h.reject(v, err)
	}
	return nil
}

func (h *harness) checkOnly(v *abi.Variant) {
	if v.Target == abi.CUDA {
		h.emit(Event{Skipped: &Remark{v.Name, "there is no workload for its kind, so it is neither checked nor timed"}})
	} else if h.check(v) == nil && !h.faulty(v) {
		h.emit(Event{Skipped: &Remark{v.Name, "it is right, but there is no workload for its kind"}})
	}
}

// race times the kernels of a comparison that give the right result on it.
func (h *harness) race(c *comparison, progress string) error {
	if !slices.ContainsFunc(c.kernels[1:], func(v *abi.Variant) bool { return !h.faulty(v) }) {
		return nil
	}
	if need := c.memory(); need > float64(h.Memory) {
		return fmt.Errorf("%s on %s needs %.1f GiB of memory, and %.1f are available: choose with --op and --width", c.name(), c.shape(), need/(1<<30), float64(h.Memory)/(1<<30))
	}
	h.step("", progress)
	t, err := newTrial(c.workload, false)
	if err != nil {
		return fmt.Errorf("%s on %s: %w", c.name(), c.shape(), err)
	}
	defer t.release()
	race, entered := Race{Work: c.describe()}, []*abi.Variant{}
	for i, v := range c.kernels {
		if i > 0 && h.faulty(c.kernels[0]) && !h.faulty(v) {
			h.emit(Event{Skipped: &Remark{v.Name, "its rival " + c.kernels[0].Name + " is wrong"}})
			continue
		}
		if h.faulty(v) {
			continue
		}
		h.step(v.Name, progress)
		largest, err := t.judge(v.Name)
		switch {
		case errors.Is(err, runtime.ErrOption): // the call takes another kind of kernel on this shape
			h.emit(Event{Skipped: &Remark{v.Name, fmt.Sprintf("on %s, %v", c.shape(), err)}})
			if i == 0 {
				return nil
			}
		case err != nil:
			if err := h.reject(v, fmt.Errorf("%s on %s: %w", c.name(), c.shape(), err)); err != nil {
				return err
			}
		default:
			entered, race.Entrants = append(entered, v), append(race.Entrants, Entrant{Name: v.Name, Target: v.Target.String(), Error: largest})
		}
	}
	if len(entered) < 2 {
		return nil
	}
	err = interleave(race.Entrants, h.Rounds, h.Sample, func(i, calls int) (time.Duration, error) {
		h.step(entered[i].Name, progress)
		return t.time(entered[i].Name, calls)
	})
	if err == nil {
		h.emit(Event{Race: &race})
	}
	return err
}
