// Package progress keeps one line of a terminal up to date with the stage of long work.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const (
	delay  = time.Second // shorter work shows no progress
	redraw = 200 * time.Millisecond
	// clearLine returns to the start of the line and erases it.
	clearLine = "\r\x1b[K"
)

// A Line shows the time so far, and the current stage.
type Line struct {
	stage   atomic.Pointer[stage]
	stopped chan struct{}
	drawing sync.WaitGroup
}

type stage struct {
	name  string
	calls int
	done  atomic.Int64
}

// Start draws a line on w until it is stopped, if w is a terminal.
func Start(w io.Writer) *Line {
	file, ok := w.(*os.File)
	return start(w, ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb")
}

func start(w io.Writer, visible bool) *Line {
	l := &Line{stopped: make(chan struct{})}
	if l.Begin("starting", 0); visible {
		l.drawing.Go(func() { l.draw(w) })
	}
	return l
}

func (l *Line) draw(w io.Writer) {
	for began, wait := time.Now(), delay; ; wait = redraw {
		select {
		case <-time.After(wait):
			fmt.Fprintf(w, "%s%v %v", clearLine, time.Since(began).Truncate(time.Second), l.stage.Load())
		case <-l.stopped:
			if wait == redraw {
				fmt.Fprint(w, clearLine)
			}
			return
		}
	}
}

// Stop erases the line.
func (l *Line) Stop() {
	close(l.stopped)
	l.drawing.Wait()
}

// Begin starts a stage, which makes so many calls of an op.
func (l *Line) Begin(name string, calls int) { l.stage.Store(&stage{name: name, calls: calls}) }

// Advance counts a finished call.
func (l *Line) Advance() { l.stage.Load().done.Add(1) }

func (s *stage) String() string {
	if s.calls > 1 {
		return fmt.Sprintf("%s, call %d of %d", s.name, s.done.Load()+1, s.calls)
	}
	return fmt.Sprintf("%.70s", s.name) // a line that wraps could not be redrawn
}
