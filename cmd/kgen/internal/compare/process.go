package compare

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/cmd/kgen/internal/compare/harness"
)

// runOnce runs the test binary. If it gives no outcome, the findings have a new fault.
func (j Job) runOnce(ctx context.Context, binary *testBinary, request harness.Request) (*findings, *harness.Outcome, error) {
	requestFile := filepath.Join(binary.scratch, "request")
	var encoded bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&encoded).Encode(request), os.WriteFile(requestFile, encoded.Bytes(), 0o600)); err != nil {
		return nil, nil, err
	}
	timedOut := fmt.Errorf("no answer within %v: raise --timeout if it is merely slow", j.Timeout)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Assembly cannot be preempted, so only another process can end a kernel that never returns.
	watchdog := time.AfterFunc(max(j.Timeout, time.Minute), func() { stop(timedOut) })
	defer watchdog.Stop()

	cmd := exec.CommandContext(running, binary.file, "-test.run=^"+testName+"$")
	cmd.Dir, cmd.Env = binary.Dir, append(os.Environ(), harness.RequestVariable+"="+requestFile)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	var t transcript
	for lines := bufio.NewReader(output); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if !t.take(line) {
			continue
		}
		if watchdog.Stop(); t.step.Kernel != "" {
			watchdog.Reset(j.Timeout)
		}
		j.progress.Begin(t.step.Progress, 0)
	}
	status := cmd.Wait()
	switch {
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case t.outcome != nil:
	case t.step.Kernel != "" && running.Err() != nil:
		t.faults = append(t.faults, harness.Remark{Kernel: t.step.Kernel, Reason: "it gives " + timedOut.Error()})
	case t.step.Kernel != "":
		t.faults = append(t.faults, harness.Remark{Kernel: t.step.Kernel, Reason: "it ends the process: " + t.exitCause(status)})
	case status != nil || len(t.faults) == 0:
		return nil, nil, fmt.Errorf("the test binary of %s stopped outside any kernel: %s", binary.Path, t.exitCause(status))
	}
	return &t.findings, t.outcome, nil
}

// A transcript follows the output of the harness.
type transcript struct {
	findings
	step    harness.Step
	outcome *harness.Outcome
	printed []string // the first lines since the last event
}

// take reports whether the line held an event.
func (t *transcript) take(line string) bool {
	var e harness.Event
	_, message, marked := strings.Cut(line, harness.Marker)
	if !marked || json.Unmarshal([]byte(message), &e) != nil {
		if line = strings.TrimSpace(line); line != "" && (len(t.printed) < 100 || isCrashMessage(line)) {
			t.printed = append(t.printed, line)
		}
		return false
	}
	t.step.Kernel, t.printed = "", nil
	switch {
	case e.Step != nil:
		t.step = *e.Step
	case e.Fault != nil:
		t.faults = append(t.faults, *e.Fault)
	case e.Skipped != nil && !slices.Contains(t.skipped, *e.Skipped):
		t.skipped = append(t.skipped, *e.Skipped)
	case e.Race != nil:
		t.races = append(t.races, *e.Race)
	case e.Outcome != nil:
		t.outcome = e.Outcome
	}
	return true
}

// isCrashMessage reports whether a line is the one in which Go says why a program ends.
func isCrashMessage(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "SIG")
}

// exitCause returns why the process ended, without the stack traces.
func (t *transcript) exitCause(status error) string {
	switch at := slices.IndexFunc(t.printed, isCrashMessage); {
	case at >= 0:
		return t.printed[at]
	case status == nil:
		status = errors.New("exit status 0")
	}
	return strings.Join(append([]string{status.Error()}, t.printed[:min(len(t.printed), 5)]...), "\n")
}
