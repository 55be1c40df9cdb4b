package cpu

import (
	"runtime"
	"sync/atomic"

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
	arena      // lasts for a task
	runs  int  // of repeatable kernels, in the task
	idle  bool // the task says that it has done nothing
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

// Work is counted in units of about one multiply-add on an element from the cache.
const (
	// workPerWorker, some 2 µs, pays for a helper that is awake.
	workPerWorker = 1 << 16
	// workPerWaking pays for one that is not: waking a thread takes the caller some 8 µs.
	workPerWaking = 1 << 19
)

// headcount returns how many workers a given amount of work is worth.
func (j *job) headcount(work int) int {
	if work < workPerWorker {
		return 1
	}
	limit := j.Workers
	if limit == 0 {
		limit = runtime.GOMAXPROCS(0)
	}
	return min(limit, 1+work/workPerWorker, maxHelpers+1)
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
	j.hired = hire(j.hired[:0], j.active[1:], work)
	j.seats[0].work()
	for i, h := range j.hired {
		h.dismiss(j.active[i+1])
	}
}

func (w *worker) do(tasks taskList, task int) {
	w.reset()
	w.runs, w.idle = 0, false
	tasks.do(w, task)
	if w.job.recording != nil {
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
