package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kgen/kgen/runtime/internal/machine"
)

// A helper is a goroutine that takes seats. Starting one takes microseconds, as long as
// a whole small op, so it waits a moment for the next call before it ends. An idle
// program has none.
type helper struct {
	// offer is nil while there is no goroutine, &waiting, &working, or a seat that is on offer.
	offer atomic.Pointer[worker]
	start func() // h.serve, bound once: a go statement with a method value allocates
	_     [machine.CacheLine]byte
}

const (
	maxHelpers = 255
	linger     = 7 // rounds of spin
)

var (
	waiting, working worker

	helpers = sync.OnceValue(func() *[maxHelpers]helper {
		all := new([maxHelpers]helper)
		for i := range all {
			all[i].start = all[i].serve
		}
		return all
	})
)

// hire offers seats to helpers that are free. When calls run side by side they share the
// helpers, and a seat that stays empty has its share taken by the others.
func hire(hired []*helper, seats []*worker, work int) []*helper {
	all, wakings, asked := helpers(), work/workPerWaking, false
	for i := 0; len(hired) < len(seats); i++ {
		if i >= len(seats) && i >= min(runtime.GOMAXPROCS(0)-1, maxHelpers) {
			break
		}
		h, seat := &all[i], seats[len(hired)]
		seat.done.Store(false)
		if wakings == 0 && !asked && h.offer.Load() == nil {
			if asked = true; noteShortage() {
				wakings = len(seats)
			}
		}
		switch {
		case h.offer.CompareAndSwap(&waiting, seat):
		case wakings > 0 && h.offer.CompareAndSwap(nil, seat):
			wakings--
			go h.start()
		default:
			continue
		}
		hired = append(hired, h)
	}
	return hired
}

var (
	epoch        = time.Now()
	lastShortage atomic.Int64 // since epoch
)

// noteShortage records that a call has found too few helpers awake. It reports whether that happens so
// often that a helper woken now would still be awake for the next call.
func noteShortage() bool {
	now := time.Since(epoch)
	return now-time.Duration(lastShortage.Swap(int64(now))) < 100*time.Microsecond
}

func (h *helper) serve() {
	for {
		var seat *worker
		spin(linger, func() bool {
			seat = h.offer.Load()
			return seat != &waiting
		})
		switch {
		case seat == &waiting:
			if h.offer.CompareAndSwap(&waiting, nil) {
				return
			}
		case h.offer.CompareAndSwap(seat, &working):
			seat.work()
			h.offer.Store(&waiting)
			seat.done.Store(true)
		}
	}
}

// dismiss takes the offer back if the helper has not come yet, and else waits for its last task.
func (h *helper) dismiss(seat *worker) {
	if h.offer.CompareAndSwap(seat, &waiting) {
		return
	}
	for !spin(10*linger, seat.done.Load) {
		time.Sleep(50 * time.Microsecond)
	}
}

// spin polls until ready, for some rounds of about 15 µs, and lets other goroutines run in
// between. It counts and does not go by the clock, since the clock of testing/synctest stands still.
func spin(rounds int, ready func() bool) bool {
	const polls = 1 << 13
	for range rounds {
		for range polls {
			if ready() {
				return true
			}
		}
		runtime.Gosched()
	}
	return false
}
