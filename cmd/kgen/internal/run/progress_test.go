package run

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsLongWorkAndErasesItself(t *testing.T) {
	for work, want := range map[time.Duration]string{
		patience / 2:        "",
		patience + redraw/2: clearLine + "1s forward, call 2 of 5" + clearLine,
	} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			p := showProgress(&terminal)
			p.begin("forward", 5)
			p.advance()
			time.Sleep(work)
			p.stop()
			if terminal.String() != want {
				t.Errorf("%v of work shows %q, want %q", work, &terminal, want)
			}
		})
	}
}
