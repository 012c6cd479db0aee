package proc

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A family is a child and its descendants: a job object, which Windows empties
// when its last handle closes, even if this process is killed.
type family struct {
	job   windows.Handle
	close sync.Once
}

func startFamily(cmd *exec.Cmd) (*family, error) {
	// The child starts suspended, so that it has no time to start another outside the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := throughInterpreter(cmd); err != nil {
		return nil, err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	f := &family{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		if err = f.adopt(uint32(cmd.Process.Pid)); err != nil {
			err = errors.Join(err, cmd.Process.Kill())
			_ = cmd.Wait() // reports the kill
		}
	}
	if err != nil {
		f.end()
		return nil, err
	}
	return f, nil
}

// throughInterpreter makes cmd run a batch file, such as npx.cmd, with its arguments intact.
func throughInterpreter(cmd *exec.Cmd) error {
	if ext := strings.ToLower(filepath.Ext(cmd.Path)); ext != ".cmd" && ext != ".bat" {
		return nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	cmd.SysProcAttr.CmdLine, err = batchCommandLine(cmd.Path, cmd.Args[1:])
	cmd.Path = filepath.Join(system, "cmd.exe")
	return err
}

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func (f *family) adopt(pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, pid)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process) //nolint:errcheck // the handle is ours and open
	if err := windows.AssignProcessToJobObject(f.job, process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// terminate does nothing: Windows has no signal that asks a process without a console to end.
func (f *family) terminate() {}

func (f *family) kill() { f.end() }

func (f *family) end() {
	f.close.Do(func() {
		_ = windows.TerminateJobObject(f.job, 1) // closing the handle does it too
		_ = windows.CloseHandle(f.job)
	})
}
