package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"consolas/model"
)

// debianAccount publishes Debian's images, by https://wiki.debian.org/Cloud/AmazonEC2Image/Bookworm.
const debianAccount = "136693071363"

// ubuntuAccount is Canonical's, by https://documentation.ubuntu.com/aws/aws-how-to/instances/find-ubuntu-images/.
const ubuntuAccount = "099720109477"

// image finds the newest image that the district allows for an architecture. Anybody can publish an image
// under any name, so a name is sought only among trusted owners.
func (d *driver) image(ctx context.Context, arch string, os model.OS) (types.Image, error) {
	return d.images.Get(ctx, arch+" "+os.String(), func() (types.Image, error) {
		name, in := d.district.Image, &ec2.DescribeImagesInput{}
		switch {
		case name == "" && os.Name == "ubuntu":
			name = "ubuntu/images/hvm-ssd*/ubuntu-*-" + os.Version + "-" + arch + "-server-20*"
			in.Owners, in.Filters = []string{ubuntuAccount}, []types.Filter{filter("name", name)}
		case name == "":
			name = "debian-" + os.Version + "-" + arch + "-20*" // a date follows, where variants have a word
			in.Owners, in.Filters = []string{debianAccount}, []types.Filter{filter("name", name)}
		case strings.HasPrefix(name, "ami-"):
			in.ImageIds = []string{name}
		default:
			in.Owners, in.Filters = []string{"self", "amazon", debianAccount, ubuntuAccount}, []types.Filter{filter("name", name)}
		}
		images, err := pages(ctx, d.api.DescribeImages, in, &in.NextToken, func(o *ec2.DescribeImagesOutput) ([]types.Image, *string) {
			return o.Images, o.NextToken
		})
		if err != nil {
			return types.Image{}, fmt.Errorf("finding the image %q: %w", name, err)
		}
		images = where(images, func(i types.Image) bool {
			return i.State == types.ImageStateAvailable && string(i.Architecture) == strings.Replace(arch, "amd64", "x86_64", 1)
		})
		if len(images) == 0 {
			return types.Image{}, fmt.Errorf("%s has no image %q for %s", d.region, name, arch)
		}
		return slices.MaxFunc(images, func(a, b types.Image) int {
			return cmp.Or(cmp.Compare(text(a.CreationDate), text(b.CreationDate)), cmp.Compare(text(a.ImageId), text(b.ImageId)))
		}), nil
	})
}
