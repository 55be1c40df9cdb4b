package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
)

// A task list is work that can be done in any order, by anyone.
type taskList interface {
	do(w *worker, task int)
}

// A worker is one seat at a job: a share of the tasks, scratch, and room for kernels' arguments.
type worker struct {
	// The share is the tasks from next to end. Others take from it when theirs is done.
	next atomic.Int64
	end  int64
	_    [machine.CacheLine]byte

	job   *job
	seat  int
	done  atomic.Bool
	arena     // lasts for a task
	runs  int // of repeatable kernels, in the task
	args
	_ [machine.CacheLine]byte
}

type args struct {
	repeatable
	scatter abi.Scatter
	tile    abi.Tile
	tileDot abi.TileDot
	online  abi.Online
	reweigh abi.Reweigh
	convert abi.Convert
}

// A crew is a job's workers. The caller's goroutine has the first seat.
type crew struct {
	seats      []*worker
	active     []*worker
	hired      []*helper
	tasks      taskList
	grain      int64
	recording  *recipe
	rehearsing bool
}

// workPerWorker is the least work that pays for one more worker: some 5 µs, in units
// of about one multiply-add on an element from the cache.
const workPerWorker = 1 << 16

// headcount returns how many workers a given amount of work is worth.
func (j *job) headcount(work int) int {
	if work < 2*workPerWorker {
		return 1
	}
	limit := j.Workers
	if limit == 0 {
		limit = runtime.GOMAXPROCS(0)
	}
	return min(limit, work/workPerWorker, maxHelpers+1)
}

// parallel runs count tasks. Each seat starts on the same share in every call, and so
// finds that share's data in its own cache.
func (j *job) parallel(tasks taskList, count, work int) {
	if j.rehearsing || count == 0 {
		return
	}
	if j.recording != nil && !j.recording.open(count, work) {
		j.recording = nil
	}
	seats := min(j.headcount(work), count)
	for len(j.seats) < seats {
		j.seats = append(j.seats, &worker{job: j, seat: len(j.seats)})
	}
	if first := j.seats[0]; seats == 1 {
		for task := range count {
			first.do(tasks, task)
		}
		return
	}
	j.tasks, j.active, j.grain = tasks, j.seats[:seats], int64(max(1, min(count/(64*seats), workPerWorker/(1+work/count))))
	for seat, w := range j.active {
		w.next.Store(int64(count) * int64(seat) / int64(seats))
		w.end = int64(count) * int64(seat+1) / int64(seats)
	}
	j.hired = hire(j.hired[:0], j.active[1:])
	j.seats[0].work()
	for i, h := range j.hired {
		h.dismiss(j.active[i+1])
	}
}

func (w *worker) do(tasks taskList, task int) {
	w.reset()
	w.runs = 0
	if tasks.do(w, task); w.job.recording != nil {
		w.job.recording.record(w, task)
	}
}

// work does the worker's own share, and then what is left of the others'.
func (w *worker) work() {
	c := &w.job.crew
	for i := range c.active {
		share := c.active[(w.seat+i)%len(c.active)]
		for share.next.Load() < share.end {
			end := share.next.Add(c.grain)
			for task := end - c.grain; task < min(end, share.end); task++ {
				w.do(c.tasks, int(task))
			}
		}
	}
	if w.seat > 0 {
		w.args = args{}
	}
}

// forgetArguments drops the first seat's pointers into the caller's memory. A helper drops its own.
func (c *crew) forgetArguments() {
	if len(c.seats) > 0 {
		c.seats[0].args = args{}
	}
}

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
func hire(hired []*helper, seats []*worker) []*helper {
	all := helpers()
	for i := 0; len(hired) < len(seats); i++ {
		if i >= len(seats) && i >= min(runtime.GOMAXPROCS(0)-1, maxHelpers) {
			break
		}
		h, seat := &all[i], seats[len(hired)]
		seat.done.Store(false)
		switch {
		case h.offer.CompareAndSwap(&waiting, seat):
		case h.offer.CompareAndSwap(nil, seat):
			go h.start()
		default:
			continue
		}
		hired = append(hired, h)
	}
	return hired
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
// between. It counts and reads no clock, since the clock of testing/synctest stands still.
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
