package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// As the guest's init process, the program does the job that its file names, reports on the serial console, and turns the machine off.
func init() {
	if os.Getpid() != 1 || os.Args[0] != "/init" {
		return
	}
	if err := serve(); err != nil {
		fmt.Println(err)
	}
	_ = unix.IoctlSetInt(unix.Stdout, unix.TCSBRK, 1) // tcdrain; a line that is lost counts as a failure
	panic(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
}

func serve() error {
	text, err := os.ReadFile("/job")
	if err != nil {
		return err
	}
	words, confirm := strings.Split(string(text), "\n"), func(name string) { fmt.Println(passed + name) }
	if words[0] != guestProgram {
		return check(words, confirm)
	}
	if !hasAVX512() {
		return errNoAVX512
	}
	if err = execProgram(words); err == nil {
		confirm(guestProgram)
	}
	return err
}
