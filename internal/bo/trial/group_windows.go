package trial

import (
	"os/exec"
	"strconv"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// stopGroup ends the process and its descendants at once: Windows has no polite signal for them.
// It fails only if they have ended already.
func stopGroup(leader int) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader)).Run()
}

// killGroup has nothing to add to stopGroup, and the id of a process that has ended may be another's by now.
func killGroup(int) {}
