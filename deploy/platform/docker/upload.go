package docker

import (
	"context"
	"fmt"
	"path"

	"github.com/moby/moby/api/types/mount"

	"consolas/deploy/platform/keep"
)

// upload is a file or folder that is put on the machine for one copy.
type upload struct {
	*keep.Upload
	reader *draft
}

func (d *design) filesFolder() string { return path.Join(d.copyFolder(d.g, d.copy.ID), "files") }

// uploaded adds an upload, and returns its mount.
func (d *design) uploaded(u keep.Upload, reader *draft, target string) mount.Mount {
	d.uploads = append(d.uploads, upload{&u, reader})
	return mount.Mount{Type: mount.TypeBind, Source: path.Join(d.filesFolder(), u.Name), Target: target, ReadOnly: true}
}

// upload puts the copy's files on its machine. Containers that exist keep those that they have.
func (d *design) upload(ctx context.Context, exists bool) error {
	var all []*keep.Upload
	for _, u := range d.uploads {
		all = append(all, u.Upload)
	}
	if len(all) == 0 {
		return nil
	}
	return keep.Put(ctx, d.g.Host, d.copyFolder(d.g, d.copy.ID), d.copy, all, exists)
}

// giveUploads lets each container read the uploads that not every user may read.
func (d *design) giveUploads(ctx context.Context) error {
	var args []string
	for _, u := range d.uploads {
		if !u.Private {
			continue
		}
		uid, gid, err := d.userOf(ctx, u.reader)
		if err != nil {
			return err
		}
		if uid != 0 || len(u.reader.from.DropCaps) > 0 {
			args = append(args, fmt.Sprintf("%d:%d", uid, gid), path.Join(d.filesFolder(), u.Name))
		}
	}
	return keep.Give(ctx, d.g.Host, args)
}
