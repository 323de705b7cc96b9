package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"consolas/deploy/cloud/openstack"
	"consolas/model"
)

type fetchFlags struct {
	district model.District
	rates    map[string]float64 // a month, by what is counted
	path     string
}

func fetchCommand() *cobra.Command {
	f := fetchFlags{district: model.District{Cloud: model.OpenStack}}
	cmd := &cobra.Command{
		Use:   "fetch openstack",
		Short: "Write a cloud's flavours as a catalogue",
		Long: `Write the flavours of an OpenStack project as a catalogue, for a district. OpenStack knows
no prices: give rates with --price, or fill in the column yourself. A row without a
price is not offered.`,
		Example:   "  consolas catalog fetch openstack --account ovh --price cpu=4,memory=1.5 -o flavours.csv",
		ValidArgs: []string{model.OpenStack},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE:      action(f.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.district.Account, "account", "", "the `NAME` of an entry of clouds.yaml (default that of the environment)")
	flags.StringVar(&f.district.Region, "region", "", "the `NAME` of the region (default the account's own)")
	flags.Func("price", "`RATES` a month for a machine, a cpu, a GiB of memory or disk, and a gpu, as in cpu=4,memory=1.5", f.setRates)
	flags.FuncP("output", "o", "write to this new `FILE`", setPath(&f.path))
	return cmd
}

// counts gives how much a flavour has of each thing that can have a rate.
func counts(f openstack.Flavour) map[string]float64 {
	return map[string]float64{"machine": 1, "cpu": float64(f.VCPUs), "memory": float64(f.MemoryMiB) / 1024, "disk": float64(f.DiskGiB), "gpu": float64(f.GPUs)}
}

func (f *fetchFlags) setRates(text string) error {
	if f.rates == nil {
		f.rates = map[string]float64{}
	}
	for pair := range strings.SplitSeq(text, ",") {
		what, amount, _ := strings.Cut(strings.ToLower(strings.TrimSpace(pair)), "=")
		rate, err := strconv.ParseFloat(amount, 64)
		if _, known := counts(openstack.Flavour{})[what]; !known || err != nil || !(rate >= 0 && rate <= 1e6) {
			return fmt.Errorf("%q is not machine, cpu, memory, disk or gpu with an amount, as in cpu=4.5", pair)
		}
		f.rates[what] = rate
	}
	return nil
}

func (f *fetchFlags) run(cmd *cobra.Command, _ []string) error {
	if info := look(f.path); info != nil && info.Size() > 0 {
		return fmt.Errorf("will not overwrite %s, which may hold prices of yours", f.path)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Minute)
	defer cancel()
	flavours, err := openstack.Flavours(ctx, f.district)
	if err != nil {
		return err
	} else if len(flavours) == 0 {
		return errors.New("the project may use no flavour")
	}
	rows := [][]string{{"name", "zone", "cpu", "Memory (MiB)", "Disk (GiB)", "gpu", "price"}}
	for _, flavour := range flavours {
		for _, zone := range append(flavour.Zones, "")[:max(1, len(flavour.Zones))] {
			rows = append(rows, []string{
				flavour.Name, zone, strconv.Itoa(flavour.VCPUs), strconv.Itoa(flavour.MemoryMiB), strconv.Itoa(flavour.DiskGiB), strconv.Itoa(flavour.GPUs), f.price(flavour),
			})
		}
	}
	var content bytes.Buffer
	if err := csv.NewWriter(&content).WriteAll(rows); err != nil {
		return err
	}
	if f.rates == nil {
		defer notef(cmd, "Fill in the price a month of each flavour that may be rented.")
	}
	if f.path == "" {
		_, err = content.WriteTo(cmd.OutOrStdout())
		return err
	}
	return replaceFile(f.path, content.Bytes())
}

// price is empty where the rates do not say it: an unknown price is not a low one.
func (f *fetchFlags) price(flavour openstack.Flavour) string {
	if _, rated := f.rates["gpu"]; f.rates == nil || flavour.GPUs > 0 && !rated {
		return ""
	}
	sum := 0.0
	for what, amount := range counts(flavour) {
		sum += amount * f.rates[what]
	}
	return strconv.FormatFloat(sum, 'f', 2, 64)
}
