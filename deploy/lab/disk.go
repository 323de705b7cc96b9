//go:build e2e

package lab

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// disk is a sparse file, which is behind a loop device while it is plugged in.
type disk struct {
	file   string
	host   *Host // or nil
	device string
	loop   *os.File
}

// Plug shows a disk to a machine, at a path below /dev.
func (b *Backing) Plug(id string, gib int, machine, device string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	h, d := b.machines[machine], b.disks[id]
	if d == nil {
		d = &disk{file: fmt.Sprint(b.lab.folder, "/disk", serial.Add(1))}
		b.disks[id] = d
	}
	switch {
	case h == nil:
		return fmt.Errorf("there is no machine %s", machine)
	case !strings.HasPrefix(device, "/dev/"):
		return fmt.Errorf("%s is not below /dev", device)
	case d.host == h && d.device == device:
		return nil
	case d.host != nil:
		return fmt.Errorf("disk %s is plugged into %s", id, d.host.Name)
	}
	loop, err := newLoop(d.file, int64(gib)<<30)
	if err != nil {
		return err
	}
	d.host, d.device, d.loop = h, device, loop
	return shell(`mkdir -p "$1${3%/*}"; cp -a "$2" "$1$2"; ln -sf "$2" "$1$3"`, h.folder, loop.Name(), device)
}

// Unplug takes a disk away, by force if it is mounted.
func (b *Backing) Unplug(id string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.disks[id]
	if d == nil || d.host == nil {
		return nil
	}
	d.release()
	// A machine that still has it mounted goes on writing, but to a file that is no longer the disk.
	return shell(`cp --sparse=always "$1" "$1.new"; mv "$1.new" "$1"`, d.file)
}

// Discard ends a disk.
func (b *Backing) Discard(id string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.disks[id]
	if d == nil {
		return nil
	}
	d.release()
	delete(b.disks, id)
	return os.RemoveAll(d.file)
}

func (d *disk) release() {
	if d.host != nil {
		os.Remove(d.host.folder + d.device)
		os.Remove(d.host.folder + d.loop.Name())
		d.loop.Close()
		d.host = nil
	}
}

// newLoop opens a loop device for a file. The kernel frees it when its last user has gone, so that not
// even a killed run leaves one behind.
func newLoop(path string, size int64) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(size); err != nil {
		return nil, err
	}
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	for {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, err
		}
		loop, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		err = unix.IoctlLoopConfigure(int(loop.Fd()), &unix.LoopConfig{Fd: uint32(file.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}})
		if err == nil {
			return loop, nil
		}
		loop.Close()
		if !errors.Is(err, unix.EBUSY) { // busy: another run was quicker
			return nil, err
		}
	}
}
