package cloud

import (
	"cmp"
	"fmt"
	"strings"

	"consolas/model"
)

// System gives the release whose image a machine gets, for the system that its software needs.
func System(needed model.OS) (model.OS, error) {
	numbers := strings.Split(needed.Version, ".")
	switch needed.Name {
	case "", "linux":
		return model.OS{Name: "debian", Version: "12"}, nil
	case "debian":
		return model.OS{Name: needed.Name, Version: cmp.Or(numbers[0], "12")}, nil
	case "ubuntu":
		return model.OS{Name: needed.Name, Version: cmp.Or(numbers[0], "24") + "." + append(numbers, "04")[1]}, nil
	}
	return model.OS{}, fmt.Errorf("its software needs %v, and only images of Debian and Ubuntu are sought; offer a server that has it", needed)
}

// SystemOf is the release that a request asks for.
func SystemOf(r Request) model.OS {
	usual, _ := System(model.OS{})
	return cmp.Or(r.OS, usual)
}
