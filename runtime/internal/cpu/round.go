package cpu

import "github.com/kgen/kgen/runtime/internal/sparse"

// A round is one wave of a schedule, in some of the pattern's repeats.
type round struct {
	wave                       *sparse.Wave
	firstRepeat, repeats, cost int
}

func (r *round) blocks() int { return r.repeats * len(r.wave.Blocks) }

// block returns the repeat and the block of a task.
func (r *round) block(task int) (int, *sparse.Block) {
	return r.firstRepeat + task/len(r.wave.Blocks), &r.wave.Blocks[task%len(r.wave.Blocks)]
}

// eachWave runs the rounds of a schedule. The repeats share them, unless each would need its own partial results.
func (j *job) eachWave(schedule *sparse.Schedule, work int, run func(round)) {
	together := j.Repeat
	if schedule.Pieces > 0 {
		together = 1
	}
	for first := 0; first < j.Repeat; first += together {
		for i := range schedule.Waves {
			run(round{&schedule.Waves[i], first, together, work / (j.Repeat / together * len(schedule.Waves))})
		}
	}
}
