package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsLongWorkAndErasesItself(t *testing.T) {
	for work, want := range map[time.Duration]string{
		delay / 2:        "",
		delay + redraw/2: clearLine + "1s forward, call 2 of 5" + clearLine,
	} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			p := start(&terminal, true)
			p.Begin("forward", 5)
			p.Advance()
			time.Sleep(work)
			p.Stop()
			if terminal.String() != want {
				t.Errorf("%v of work shows %q, want %q", work, &terminal, want)
			}
		})
	}
}
