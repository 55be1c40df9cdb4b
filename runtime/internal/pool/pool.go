// Package pool runs lists of tasks on several goroutines, and has none while the program is idle.
package pool

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// Tasks can be done in any order, by any worker.
type Tasks interface {
	Do(worker, task int)
	// Done says that a worker other than the caller has found no task left.
	Done(worker int)
}

// Work is counted in units of about one multiply-add on an element from the cache.
const (
	// workPerWorker, some 2 µs, pays for a goroutine that is awake.
	workPerWorker = 1 << 16
	// workPerWaking pays for one that is not: waking a thread takes the caller some 8 µs.
	workPerWaking = 1 << 19
)

// Workers returns how many workers an amount of work is worth. A limit of 0 stands for GOMAXPROCS.
func Workers(limit, work int) int {
	if work < workPerWorker {
		return 1
	}
	if limit == 0 {
		limit = runtime.GOMAXPROCS(0)
	}
	return min(limit, 1+work/workPerWorker, maxGoroutines+1)
}

// A Group is the workers of one caller, who is worker 0.
type Group struct {
	all, active []*worker
	borrowed    []*goroutine
	tasks       Tasks
	grain       int64
}

type worker struct {
	// Its share is the tasks from next to end. Others steal from it when theirs is done.
	next atomic.Int64
	end  int64
	_    cpu.CacheLinePad

	group *Group
	index int
	done  atomic.Bool
	_     cpu.CacheLinePad
}

// Run does count tasks. Each worker starts on the same share in every call, and so finds that share's data in its own cache.
func (g *Group) Run(tasks Tasks, workers, count, work int) {
	for len(g.all) < workers {
		g.all = append(g.all, &worker{group: g, index: len(g.all)})
	}
	g.tasks, g.active, g.grain = tasks, g.all[:workers], int64(max(1, min(count/(64*workers), workPerWorker/(1+work/count))))
	for i, w := range g.active {
		w.next.Store(int64(count) * int64(i) / int64(workers))
		w.end = int64(count) * int64(i+1) / int64(workers)
	}
	g.borrowed = borrow(g.borrowed[:0], g.active[1:], work)
	g.active[0].work()
	for i, borrowed := range g.borrowed {
		borrowed.release(g.active[i+1])
	}
}

// work does the worker's own share, and then what is left of the others'.
func (w *worker) work() {
	g := w.group
	for i := range g.active {
		share := g.active[(w.index+i)%len(g.active)]
		for share.next.Load() < share.end {
			end := share.next.Add(g.grain)
			for task := end - g.grain; task < min(end, share.end); task++ {
				g.tasks.Do(w.index, int(task))
			}
		}
	}
	if w.index > 0 {
		g.tasks.Done(w.index)
	}
}
