package run

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	patience = time.Second // shorter work shows no progress
	redraw   = 200 * time.Millisecond
	// clearLine returns to the start of the line and erases it.
	clearLine = "\r\x1b[K"
)

// progress keeps one line of a terminal up to date with the stage of the work.
type progress struct {
	stage atomic.Pointer[stage]
	stop  func()
}

type stage struct {
	name  string
	calls int
	done  atomic.Int64
}

// showProgress starts drawing on terminal, unless it is nil. stop erases the line.
func showProgress(terminal io.Writer) *progress {
	p := &progress{stop: func() {}}
	p.begin("starting", 0)
	if terminal == nil {
		return p
	}
	var drawing sync.WaitGroup
	stopped, start := make(chan struct{}), time.Now()
	drawing.Go(func() {
		for wait := patience; ; wait = redraw {
			select {
			case <-time.After(wait):
				fmt.Fprintf(terminal, "%s%v %v", clearLine, time.Since(start).Truncate(time.Second), p.stage.Load())
			case <-stopped:
				if wait == redraw {
					fmt.Fprint(terminal, clearLine)
				}
				return
			}
		}
	})
	p.stop = func() {
		close(stopped)
		drawing.Wait()
	}
	return p
}

// begin starts a stage that makes so many calls of the op.
func (p *progress) begin(name string, calls int) { p.stage.Store(&stage{name: name, calls: calls}) }

// advance counts a finished call.
func (p *progress) advance() { p.stage.Load().done.Add(1) }

func (s *stage) String() string {
	if s.calls > 1 {
		return fmt.Sprintf("%s, call %d of %d", s.name, s.done.Load()+1, s.calls)
	}
	return fmt.Sprintf("%.70s", s.name) // a line that wraps could not be redrawn
}
