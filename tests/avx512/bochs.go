package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// bochsrc is an Ice Lake with a CD and a serial port, and no network. A triple fault ends it.
const bochsrc = `
cpu: model=corei7_icelake_u, ips=50000000, reset_on_triple_fault=0
clock: sync=none
megs: 1024
display_library: term
sound: driver=dummy
speaker: enabled=0
ata0-master: type=cdrom, path=guest.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.txt
log: bochs.txt
panic: action=fatal
`

// Without clearcpuid, Linux sees no AVX-512 in Bochs. A kernel panic reboots by a triple fault.
// GOGC and GOMEMLIMIT reach the guest's environment, and spare it most collections.
const isolinuxConfig = `
DEFAULT guest
LABEL guest
KERNEL vmlinuz
APPEND initrd=initrd console=ttyS0,115200 loglevel=2 clearcpuid=xsaves,xsavec,pku,fsrm mitigations=off cryptomgr.notests panic=-1 reboot=triple GOGC=1000 GOMEMLIMIT=700MiB
`

// makeImage packs a bootable CD from the kernel $1, the guest's init $2 and its program $3, with Debian's isolinux.
const makeImage = `
mkdir cd
cp "$1" cd/vmlinuz
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 isolinux.cfg cd
cp "$2" init
cp "$3" program
printf 'init\nprogram\njob\n' | cpio --quiet --create --format=newc >cd/initrd
genisoimage -quiet -o guest.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table cd
`

const self = "github.com/kgen/kgen/tests/avx512"

// timeout ends a guest that hangs.
const timeout = 30 * time.Minute

// guestProgram is where a guest has the program that it is to run.
const guestProgram = "/program"

// emulateVariants deals the variants out to a guest for each core.
func emulateVariants(names []string) error {
	shares := make([][]string, min(goruntime.GOMAXPROCS(0), len(names)))
	for i, name := range names {
		shares[i%len(shares)] = append(shares[i%len(shares)], name)
	}
	return emulate(os.DevNull, shares, verdict)
}

// emulateProgram runs a static program in a guest, and prints what it printed.
func emulateProgram(program string, args []string) error {
	return emulate(program, [][]string{append([]string{guestProgram}, args...)}, func(_ []string, console string) error {
		output, _, succeeded := strings.Cut(withoutReturns(console), passed+guestProgram+"\n")
		if fmt.Print(output); !succeeded {
			return errors.New("the program failed in Bochs, or did not end")
		}
		return nil
	})
}

// emulate boots a guest for each job, and has its console judged. A job is the names of variants, or a command line.
func emulate(program string, jobs [][]string, judge func(job []string, console string) error) error {
	kernels, _ := filepath.Glob(*kernel) // a bad pattern matches nothing
	if len(kernels) == 0 {
		return fmt.Errorf("no Linux kernel for the guest is at %s: pass -kernel FILE", *kernel)
	}
	scratch, err := os.MkdirTemp("", "kgen-bochs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	files := []string{kernels[len(kernels)-1], filepath.Join(scratch, "init"), program}
	for i := range files {
		if files[i], err = filepath.Abs(files[i]); err != nil {
			return err
		}
	}
	if err := execute(ctx, ".", "go", "build", "-tags=emulated", "-ldflags=-s", "-o", files[1], self); err != nil {
		return err
	}
	failures := make([]error, len(jobs))
	var guests sync.WaitGroup
	for i, job := range jobs {
		guests.Go(func() {
			console, err := boot(ctx, filepath.Join(scratch, fmt.Sprint(i)), files, job)
			if err == nil {
				err = judge(job, console)
			}
			if err != nil {
				failures[i] = errors.Join(err, ctx.Err())
			}
		})
	}
	guests.Wait()
	return errors.Join(failures...)
}

// boot runs one guest in a new folder, and returns its console.
func boot(ctx context.Context, dir string, files, job []string) (string, error) {
	err := os.Mkdir(dir, 0o700)
	for name, text := range map[string]string{
		"bochsrc": bochsrc, "isolinux.cfg": isolinuxConfig, "job": strings.Join(job, "\n"),
		"debugger": "continue\nquit\n", // Debian's Bochs starts in its debugger
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if err = errors.Join(err, execute(ctx, dir, "sh", append([]string{"-ec", makeImage, "sh"}, files...)...)); err != nil {
		return "", err
	}
	// Bochs exits with 1 also when the guest turns itself off, so only the guest's own lines count.
	ended := execute(ctx, dir, "bochs", "-f", "bochsrc", "-rc", "debugger")
	console, err := os.ReadFile(filepath.Join(dir, "serial.txt"))
	if err != nil {
		return "", errors.Join(errors.New("the guest printed nothing"), ended)
	}
	return string(console), nil
}

// withoutReturns undoes the serial console's line endings.
func withoutReturns(console string) string { return strings.ReplaceAll(console, "\r", "") }

// passed comes before the name of a variant that is right, on a line of the guest's console.
const passed = "ok "

// verdict returns an error, with the rest of a guest's console, unless that has a line for each variant.
func verdict(names []string, console string) error {
	lines := strings.Split(withoutReturns(console), "\n")
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(lines, passed+name) })
	if len(missing) == 0 {
		return nil
	}
	rest := slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, passed) })
	return fmt.Errorf("%d of a guest's %d variants are wrong or did not run, first %s:\n%s", len(missing), len(names), missing[0], strings.Join(rest, "\n"))
}

func execute(ctx context.Context, dir, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	// Go's default collector scans with AVX-512, and in Bochs 2.7 then frees live objects.
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOEXPERIMENT=nogreenteagc", "TERM=dumb")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
