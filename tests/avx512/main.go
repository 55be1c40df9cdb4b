// Avx512 checks every AVX-512 variant against its reference: on this CPU if it can run them, and
// else in Bochs. It fails unless each one ran. Run it within a module that has kgen, as make test-avx512 does.
//
// With a program and its arguments, it runs that in the same place, as go test -exec wants. For Bochs, build
// the program with CGO_ENABLED=0 and GOEXPERIMENT=nogreenteagc. There it sees no file of this machine.
//
// In Bochs the same program is the guest's init process, built with the tag emulated for fewer cases.
// That needs Debian's bochs, bochs-term, bochsbios, vgabios, isolinux, syslinux-common, genisoimage
// and cpio, and a kernel with the serial console built in, such as that of linux-image-cloud-amd64.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/kerneltest"
)

var (
	bochs  = flag.Bool("bochs", false, "use Bochs even if this CPU has AVX-512")
	kernel = flag.String("kernel", "/boot/vmlinuz-*", "the guest's Linux kernel, or a glob whose last match it is")
	match  = flag.String("match", "", "only the variants whose name matches this regular expression")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal("FAIL: ", err)
	}
}

func run() error {
	native := hasAVX512() && !*bochs
	switch args := flag.Args(); {
	case len(args) > 0 && native:
		return execProgram(args)
	case len(args) > 0:
		return emulateProgram(args[0], args[1:])
	}
	filter, err := regexp.Compile(*match)
	if err != nil {
		return err
	}
	var names []string
	for _, v := range abi.Variants() {
		if v.Target == abi.AVX512 && filter.MatchString(v.Name) {
			names = append(names, v.Name)
		}
	}
	where := "on this CPU"
	switch {
	case len(names) == 0:
		return errors.New("this build has no such AVX-512 variant")
	case native:
		err = check(names, func(string) {})
	default:
		where, err = "in Bochs", emulateVariants(names)
	}
	if err == nil {
		fmt.Printf("PASS: %d AVX-512 variants %s\n", len(names), where)
	}
	return err
}

var errNoAVX512 = errors.New("the CPU has no AVX-512")

func hasAVX512() bool { return slices.Contains(runtime.Targets(), abi.AVX512) }

func execProgram(args []string) error {
	command := exec.Command(args[0], args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}

// check verifies the named variants in this process, and calls right for each that is.
func check(names []string, right func(name string)) error {
	if !hasAVX512() {
		return errNoAVX512
	}
	var faults []error
	for _, v := range abi.Variants() {
		if !slices.Contains(names, v.Name) {
			continue
		}
		if _, err := kerneltest.Verify(v); err != nil {
			faults = append(faults, err)
		} else {
			right(v.Name)
		}
	}
	return errors.Join(faults...)
}
