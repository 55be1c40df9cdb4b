package launch

import (
	"cmp"
	"runtime"
	"unsafe"

	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A resident is what a device holds of a pattern. Each table is uploaded when a call first
// needs it, and all are freed when the pattern is released or collected. So a resident
// must not point to its pattern.
type resident struct {
	launcher    *Launcher
	allocations []driver.Pointer
	cleanup     runtime.Cleanup

	tables      map[any]any     // see cached
	tilings     map[bool]tiling // by whether they are for a kernel that holds the rule, and so lack masks
	tooFewTiles int64           // a number of tiles that is known not to hold the pattern
}

// resident returns nil if the job has failed. A job keeps to one for each pattern, even if that is released meanwhile, since tables point to one another.
func (j *job) resident(p *sparse.Pattern) *resident {
	if j.err != nil {
		return nil
	}
	if r := j.residents[p]; r != nil {
		return r
	}
	r := p.Attach(j.launcher, func() sparse.Attachment {
		memory.Need("rows", p.Samples()*p.Rows, 2*int(pieceSize)) // before they are walked: a piece for each, and its place in a side
		r := &resident{launcher: j.launcher, tables: map[any]any{}, tilings: map[bool]tiling{}}
		r.cleanup = runtime.AddCleanup(p, (*resident).Release, r)
		j.launcher.residents[r] = struct{}{}
		return r
	}).(*resident)
	j.residents[p] = r
	return r
}

// cached returns the table that the device holds of p under a key, and builds it if there is none. It is zero if the job has failed.
func cached[T any](j *job, p *sparse.Pattern, key any, build func(*resident) T) (table T) {
	r := j.resident(p)
	if r == nil {
		return table
	}
	if known, ok := r.tables[key]; ok {
		return known.(T)
	}
	if built := build(r); j.err == nil {
		r.tables[key], table = built, built
	}
	return table
}

// allocate returns count zeros. Each table is sized so before it is allocated.
func allocate[T any](what string, count int) []T {
	memory.Need(what, count, int(unsafe.Sizeof(*new(T))))
	return make([]T, count)
}

// Release waits for the calls that use r.
func (r *resident) Release() {
	r.launcher.turn.Lock()
	defer r.launcher.turn.Unlock()
	if _, live := r.launcher.residents[r]; live {
		_ = r.launcher.context.Do(r.free) // freeing fails only in a broken context, and the next call reports that
	}
}

func (r *resident) free(s *driver.Session) error {
	err := s.Await(r)
	r.cleanup.Stop()
	delete(r.launcher.residents, r)
	for _, p := range r.allocations {
		err = cmp.Or(err, s.Free(p))
	}
	return err
}

// upload copies items to memory that r owns. It returns 0 for none, and after an error.
func upload[T any](j *job, r *resident, items []T) driver.Pointer {
	if len(items) == 0 || j.err != nil {
		return 0
	}
	bytes := len(items) * int(unsafe.Sizeof(items[0]))
	p, err := j.session.Alloc(bytes)
	if err == nil {
		r.allocations = append(r.allocations, p)
		err = j.session.Upload(p, unsafe.Pointer(&items[0]), bytes)
	}
	if j.fail(err); err != nil {
		return 0
	}
	return p
}
