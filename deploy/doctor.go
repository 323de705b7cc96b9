package deploy

import (
	"context"
	"fmt"
	"slices"

	"consolas/deploy/cloud"
	"consolas/deploy/plan"
	"consolas/deploy/resolve"
	"consolas/deploy/work"
	"consolas/model"
)

// Check tries all the access that applying the target needs, and changes nothing.
func (d *Deployment) Check(ctx context.Context, target *work.Target) (findings []cloud.Finding) {
	found := func(what string, err error) { findings = append(findings, cloud.Finding{What: what, Err: err}) }
	t := clone(target)
	found("the settings", d.checkSettings(t))
	found("the images", d.pin(ctx, t))
	found("the secrets", resolve.Seal(t, d.state.Deployment.ID, d.Secrets))
	districts := d.districts(t)
	if len(districts) > 0 {
		_, err := d.Keys()
		found("an SSH key for new machines", err)
	}
	for _, district := range districts {
		findings = append(findings, d.checkDistrict(ctx, district, t)...)
	}
	s, err := d.observe(ctx, t, plan.Consent{})
	if err != nil {
		found("what runs", err)
		return findings
	}
	for _, m := range s.world.Machines {
		if m.Up || s.faults[m.ID] != nil {
			found(fmt.Sprintf("the machine %q", m.ID), s.faults[m.ID])
		}
	}
	clear(s.faults)
	found(fmt.Sprintf("the state in %v", d.Store), d.check(s))
	return findings
}

func (d *Deployment) checkDistrict(ctx context.Context, district model.District, t *work.Target) []cloud.Finding {
	ctx, cancel := context.WithTimeout(ctx, lookingTime)
	defer cancel()
	var offers []model.Machine
	for _, m := range t.Machines {
		if m.District() == district.Name {
			offers = append(offers, m.Machine)
		}
	}
	c, err := d.openCloud(ctx, district, d.state.Deployment)
	findings := []cloud.Finding{{What: "credentials", Err: err}}
	if err == nil {
		findings = slices.Clone(c.Check(ctx, offers))
	}
	for i := range findings {
		findings[i].What = fmt.Sprintf("the district %q: %s", district.Name, findings[i].What)
	}
	return findings
}

// Leftovers lists, in words, what the clouds still hold for the deployment, with what that costs a month.
func (d *Deployment) Leftovers(ctx context.Context) (things []string, price model.Money, err error) {
	s, err := d.newSight(d.state.Target().Deploy)
	if err != nil {
		return nil, 0, err
	}
	defer s.close()
	districts := slices.Clone(d.state.Districts)
	for i := 0; d.seen != nil && i < len(d.seen.world.Districts); i++ {
		if was := d.seen.world.Districts[i].District; !slices.ContainsFunc(districts, func(now model.District) bool { return now.Name == was.Name }) {
			districts = append(districts, was)
		}
	}
	if err := d.listClouds(ctx, s, districts); err != nil {
		return nil, 0, err
	}
	for _, district := range districts {
		add := func(cost model.Money, format string, args ...any) {
			things, price = append(things, fmt.Sprintf("in %q: ", district.Name)+fmt.Sprintf(format, args...)), price+cost
		}
		h := s.holdings[district.Name]
		for _, m := range h.Machines {
			var cost model.Money
			for _, member := range d.state.Members {
				if member.Rented() == m.Name {
					cost = member.Price
				}
			}
			add(cost, "the machine %q (%s)", m.Name, m.ID)
		}
		for _, name := range h.Strays {
			add(0, "parts of the machine %q", name)
		}
		for _, disk := range h.Disks {
			add(district.DiskPrice*model.Money(disk.GiB), "the disk %q (%s), %d GiB, with the data of %q", disk.Name, disk.ID, disk.GiB, disk.Instance)
		}
		if h.Address.IsValid() {
			add(district.AddressPrice, "the address %v", h.Address)
		}
		for _, rest := range h.Rest {
			add(0, "%s", rest)
		}
	}
	return things, price, nil
}
