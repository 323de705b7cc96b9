//go:build e2e

package lab

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const cgroupRoot = "/sys/fs/cgroup"

// makeRunGroups makes a cgroup below the caller's own in each hierarchy, so that hosts stay within the caller's
// limits. It lists them in the run's folder first, where a later run finds them if this one is killed.
func makeRunGroups(run string) error {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return err
	}
	var groups []string
	for line := range strings.FieldsSeq(string(own)) {
		fields := strings.SplitN(line, ":", 3)
		if hierarchy := strings.TrimPrefix(fields[1], "name="); hierarchy != "" {
			groups = append(groups, filepath.Join(cgroupRoot, hierarchy, fields[2], "consolas-"+filepath.Base(run)))
		}
	}
	if len(groups) == 0 {
		return errors.New("it needs cgroups of version 1")
	}
	if err := os.WriteFile(filepath.Join(run, "cgroups"), []byte(strings.Join(groups, "\n")), 0o644); err != nil {
		return err
	}
	return makeGroups(groups)
}

func runGroups(run string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(run, "cgroups"))
	return strings.Fields(string(text)), err
}

// makeHostGroups makes cgroups below the run's.
func makeHostGroups(name string) ([]string, error) {
	groups, err := runGroups(os.Getenv(runVariable))
	if err != nil {
		return nil, err
	}
	for i := range groups {
		groups[i] = filepath.Join(groups[i], name)
	}
	return groups, makeGroups(groups)
}

func makeGroups(groups []string) error {
	for _, group := range groups {
		if err := os.Mkdir(group, 0o755); err != nil {
			return err
		}
		// A new cpuset is empty, and takes no process.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			if set, err := os.ReadFile(filepath.Join(group, "..", file)); err == nil {
				if err := os.WriteFile(filepath.Join(group, file), set, 0o644); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// removeGroup removes a cgroup and all below it.
func removeGroup(group string) error {
	var folders []string
	_ = filepath.WalkDir(group, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return nil
	})
	for _, folder := range slices.Backward(folders) {
		if err := os.Remove(folder); err != nil {
			return err
		}
	}
	return nil
}
