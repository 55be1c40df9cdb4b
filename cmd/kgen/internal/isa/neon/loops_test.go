package neon

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNoInnermostLoopOfABuiltInKernelSpillsOrReloads(t *testing.T) {
	files, _ := filepath.Glob("../../../../../generated/*_arm64.s")
	loops := 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for function := range strings.SplitSeq(string(content), "\nTEXT ") {
			var lines []string // since the last loop
			for line := range strings.Lines(function) {
				lines = append(lines, line)
				label := strings.TrimSpace(line[strings.LastIndexAny(line, " ,")+1:]) + ":\n"
				if head := slices.Index(lines, label); head >= 0 && !strings.Contains(line, "//") {
					if loops++; strings.Contains(strings.Join(lines[head:], ""), "RSP") {
						t.Errorf("%s: %s", strings.Fields(function)[0], label)
					}
					lines = nil
				}
			}
		}
	}
	if loops < len(files) || loops == 0 {
		t.Errorf("%d files have only %d loops", len(files), loops)
	}
}
