package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"
)

// A goroutine of the pool runs workers for any caller. Starting one takes microseconds, as long as
// a whole small op, so it waits a moment for the next call before it ends.
type goroutine struct {
	// state is nil while it does not exist, &waiting, &working, or a worker that it is asked to run.
	state atomic.Pointer[worker]
	start func() // serve, bound once: a go statement with a method value allocates
	_     cpu.CacheLinePad
}

const (
	maxGoroutines = 255
	linger        = 7 // rounds of spin
)

var (
	waiting, working worker

	goroutines = sync.OnceValue(func() *[maxGoroutines]goroutine {
		all := new([maxGoroutines]goroutine)
		for i := range all {
			all[i].start = all[i].serve
		}
		return all
	})
)

// borrow gives workers to goroutines that are free. Calls that run side by side share the
// goroutines, and a worker that gets none has its share stolen by the others.
func borrow(borrowed []*goroutine, workers []*worker, work int) []*goroutine {
	all, wakings, asked := goroutines(), work/workPerWaking, false
	for i := 0; len(borrowed) < len(workers); i++ {
		if i >= len(workers) && i >= min(runtime.GOMAXPROCS(0)-1, maxGoroutines) {
			break
		}
		g, w := &all[i], workers[len(borrowed)]
		w.done.Store(false)
		if wakings == 0 && !asked && g.state.Load() == nil {
			if asked = true; noteShortage() {
				wakings = len(workers)
			}
		}
		switch {
		case g.state.CompareAndSwap(&waiting, w):
		case wakings > 0 && g.state.CompareAndSwap(nil, w):
			wakings--
			go g.start()
		default:
			continue
		}
		borrowed = append(borrowed, g)
	}
	return borrowed
}

var (
	epoch        = time.Now()
	lastShortage atomic.Int64 // since epoch
)

// noteShortage records that a call has found too few goroutines awake. It reports whether that happens so
// often that one woken now would still be awake for the next call.
func noteShortage() bool {
	now := time.Since(epoch)
	return now-time.Duration(lastShortage.Swap(int64(now))) < 100*time.Microsecond
}

func (g *goroutine) serve() {
	for {
		var w *worker
		spin(linger, func() bool {
			w = g.state.Load()
			return w != &waiting
		})
		switch {
		case w == &waiting:
			if g.state.CompareAndSwap(&waiting, nil) {
				return
			}
		case g.state.CompareAndSwap(w, &working):
			w.work()
			g.state.Store(&waiting)
			w.done.Store(true)
		}
	}
}

// release takes the worker back if the goroutine has not come to it yet, and else waits for its last task.
func (g *goroutine) release(w *worker) {
	if g.state.CompareAndSwap(w, &waiting) {
		return
	}
	for !spin(10*linger, w.done.Load) {
		time.Sleep(50 * time.Microsecond)
	}
}

// spin polls until ready, for some rounds of about 15 µs, and lets other threads and goroutines run in
// between. It counts and does not go by the clock, since the clock of testing/synctest stands still.
func spin(rounds int, ready func() bool) bool {
	const polls = 1 << 13
	for range rounds {
		for range polls {
			if ready() {
				return true
			}
		}
		yieldThread()
		runtime.Gosched()
	}
	return false
}
