package compare

import (
	"math"
	"math/bits"
	"os"
	"regexp"
	goruntime "runtime"
	"time"

	"github.com/kgen/kgen/cmd/kgen/internal/compare/harness"
	"github.com/kgen/kgen/runtime"
)

// Peaks holds what one core of this machine does at best, in a second.
type Peaks struct {
	// FMAs counts those on float32. It is 0 where there is no vector code to measure it with.
	FMAs float64 `json:"fmas_per_second"`
	// Copy has the bytes that a copy reads and writes, by the size of its two buffers together.
	Copy map[int]float64 `json:"copied_bytes_per_second"`
}

// footprint returns the size of the copy that stays in the same cache as so many bytes of work.
func footprint(bytes int) int { return min(1<<(bits.Len(uint(max(bytes, 1<<12)))-1), 1<<28) }

func measurePeaks(races []harness.Race, sample time.Duration) Peaks {
	peaks := Peaks{Copy: map[int]float64{}}
	if spin, fmas := fmaLoop(); spin != nil && len(races) > 0 {
		peaks.FMAs = float64(fmas) * bestRate(spin, sample)
	}
	for _, race := range races {
		if size := footprint(race.Bytes); peaks.Copy[size] == 0 {
			peaks.Copy[size] = copyRate(size, sample)
		}
	}
	return peaks
}

// copyRate takes the faster of two ways, since Go's copy writes around the caches when it is large.
func copyRate(size int, sample time.Duration) (rate float64) {
	dst, src := runtime.Make[int64](size/16).Data(), runtime.Make[int64](size/16).Data()
	for i := range src {
		src[i] = int64(i) // pages that were never written are all the same page
	}
	for _, piece := range []int{len(src), min(len(src), 1<<13)} {
		rate = max(rate, float64(size)*bestRate(func() {
			for at := 0; at < len(src); at += piece {
				copy(dst[at:], src[at:at+piece])
			}
		}, sample))
	}
	return rate
}

// bestRate returns the calls in a second, in the best of a few samples.
func bestRate(work func(), sample time.Duration) (rate float64) {
	for range 7 {
		calls, elapsed := 0, time.Duration(0)
		for start := time.Now(); elapsed <= sample; elapsed = time.Since(start) {
			work()
			calls++
		}
		rate = max(rate, float64(calls)/elapsed.Seconds())
	}
	return rate
}

// floor returns the nanoseconds that the machine needs for some work, and which of its rates sets them.
func (p Peaks) floor(work harness.Work) (ns float64, bound string) {
	ns, bound = 1e9*float64(work.Bytes)/p.Copy[footprint(work.Bytes)], "copy"
	rate := p.FMAs
	if work.Dtype == "f64" {
		rate /= 2
	}
	if arithmetic := 1e9 * float64(work.FMAs) / rate; arithmetic > ns && !math.IsInf(arithmetic, 0) {
		return arithmetic, "FMA"
	}
	return ns, bound
}

func cpuName() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return goruntime.GOARCH
}
