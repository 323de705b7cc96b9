package sim

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"consolas/deploy/work"
)

// refuseUsed fails if a running copy has a volume or, with stopped set, if any has.
func (m *machine) refuseUsed(volume string, stopped bool) error {
	for _, b := range m.copies {
		if (stopped || b.Runs()) && slices.ContainsFunc(b.Volumes, func(v work.Volume) bool { return v.Name == volume }) {
			return fmt.Errorf("%q uses it", b.ID)
		}
	}
	return nil
}

func (e *engines) Mount(ctx context.Context, id string, v work.Stored, devices []string, fresh bool) error {
	return e.in(ctx, "Mount", id, devices[0], func(m *machine) error {
		switch k := m.district.disks[devices[0]]; {
		case k == nil || k.Machine != m.Name:
			return errors.New("the disk is not there")
		case m.volumes[v.Name] != nil && m.volumes[v.Name].disk != k:
			return errors.New("the volume has its data elsewhere already")
		case k.data == nil && !fresh:
			return errors.New("the disk is blank")
		default:
			if k.data == nil {
				k.data = &data{}
			}
			m.volumes[v.Name] = &volume{v, k.data, k}
			return nil
		}
	})
}

func (e *engines) Unmount(ctx context.Context, id string, v work.Volume) error {
	return e.on(ctx, "Unmount", id, v.Name, func(m *machine) error {
		if had := m.volumes[v.Name]; had == nil {
			return nil
		} else if had.disk == nil {
			return errors.New("its data is not on a disk of its own")
		}
		err := m.refuseUsed(v.Name, true)
		if err == nil {
			delete(m.volumes, v.Name)
		}
		return err
	})
}

func (e *engines) CopyData(ctx context.Context, v work.Stored, from, to string) error {
	fill := func(partial bool) func(*machine) error {
		return func(m *machine) error {
			source, err := e.member(from)
			if err != nil {
				return err
			} else if have := source.volumes[v.Name]; have == nil || have.partial || source == m {
				return fmt.Errorf("%q has no volume to copy", from)
			}
			if err := errors.Join(source.refuseUsed(v.Name, false), m.refuseUsed(v.Name, false)); err != nil {
				return err
			}
			if m.volumes[v.Name] == nil {
				m.volumes[v.Name] = &volume{Stored: v, data: &data{}}
			}
			if *m.volumes[v.Name].data = *source.volumes[v.Name].data; partial {
				*m.volumes[v.Name].data = data{partial: true}
			}
			return nil
		}
	}
	if err := e.on(ctx, "Empty", to, v.Name, fill(true)); err != nil {
		return err
	}
	return e.on(ctx, "CopyData", to, v.Name, fill(false))
}

func (e *engines) DeleteData(ctx context.Context, id string, v work.Volume) error {
	return e.on(ctx, "DeleteData", id, v.Name, func(m *machine) error {
		err := m.refuseUsed(v.Name, true)
		if had := m.volumes[v.Name]; err == nil && had != nil {
			delete(m.volumes, v.Name)
			e.w.mayDelete(had.Stored, had.data)
		}
		return err
	})
}

func (e *engines) Record(ctx context.Context, id string, serial int, state []byte) error {
	return e.on(ctx, "Record", id, "", func(m *machine) error {
		m.record, m.serial = state, serial
		return nil
	})
}

func (e *engines) Recall(ctx context.Context, id, _ string) (state []byte, err error) {
	err = e.on(ctx, "Recall", id, "", func(m *machine) error {
		if state = m.record; state == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	return state, err
}
