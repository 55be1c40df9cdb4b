package main

import (
	"regexp"
	"slices"
	"strings"
)

// A loop is instructions of a kernel, whose branches all go to label.
type loop struct {
	kernel string
	lines  []string
}

const label = "target"

var (
	symbol      = regexp.MustCompile(`^[0-9a-f]+ <.*?(?:/generated\.(\w+)\.abi0)?>:$`)
	instruction = regexp.MustCompile(`^ +([0-9a-f]+):\s+(.*?)(?:0x([0-9a-f]+) <.*>)?(?:\s+(?://|# ).*)?$`)
	fma         = regexp.MustCompile(`^(fmla|vfmadd)`)
)

func (l loop) fmas() int {
	return len(slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !fma.MatchString(line) }))
}

// innerLoops returns the generated kernels' loops that hold no other, from a listing of llvm-objdump.
func innerLoops(listing string) (loops []loop) {
	var kernel string
	var addresses, lines []string // since the last loop
	for line := range strings.SplitSeq(listing, "\n") {
		if start := symbol.FindStringSubmatch(line); start != nil {
			kernel, addresses, lines = start[1], nil, nil
		}
		if kernel == "" || !instruction.MatchString(line) {
			continue
		}
		parts := instruction.FindStringSubmatch(line)
		text, destination := strings.ReplaceAll(parts[2], "\t", " "), parts[3]
		if destination != "" {
			text += label
		}
		addresses, lines = append(addresses, parts[1]), append(lines, text)
		if head := slices.Index(addresses, destination); head >= 0 {
			loops = append(loops, loop{kernel, lines[head:]})
			addresses, lines = nil, nil
		}
	}
	return loops
}
