package deploy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"consolas/deploy/cloud"
	"consolas/deploy/plan"
	"consolas/deploy/platform"
	"consolas/deploy/platform/software"
	"consolas/deploy/resolve"
	"consolas/deploy/work"
	"consolas/model"
)

// mix says what the machines are set up for. Those that have had software or containers may still have some.
func (d *Deployment) mix(t *work.Target) work.Mix {
	scripts := t.Mix != "" || slices.ContainsFunc(t.Units, func(u work.Unit) bool { return u.Software != nil })
	containers := t.Mix == work.Mixed || slices.ContainsFunc(t.Units, func(u work.Unit) bool { return u.Software == nil })
	if last := d.state.Target(); last != nil && len(d.state.Members) > 0 {
		scripts, containers = scripts || last.Mix != "", containers || last.Mix != work.SoftwareOnly
	}
	switch {
	case !scripts || len(t.Machines) > 0 && t.Machines[0].ID == work.Local:
		return ""
	case containers:
		return work.Mixed
	}
	return work.SoftwareOnly
}

// addSoftware lets the sight's platform run software, if the deployment has any.
func (d *Deployment) addSoftware(s *sight, t *work.Target) {
	if mix := d.mix(t); mix != "" {
		s.software = software.Wrap(s.platform, s.setup, mix)
		s.platform = s.software
		s.software.Aim(t)
	}
}

// systemsOf gives the operating system that each machine's software needs.
func systemsOf(t *work.Target) map[string]model.OS {
	systems := map[string]model.OS{}
	// Rules have seen to it that they agree, so the most exact one suits all.
	need := func(machine string, os model.OS) {
		if was := systems[machine]; was.Name == "" || was.Name == "linux" && os.Name != "" || len(os.Version) > len(was.Version) {
			systems[machine] = os
		}
	}
	for i := range t.Units {
		if u := &t.Units[i]; u.Software != nil {
			need(u.Machine, u.Software.OS)
		}
	}
	for i := range t.Machines {
		if _, has := systems[t.Machines[i].ID]; has {
			need(t.Machines[i].ID, model.ParseOS(t.Machines[i].Labels[model.OSLabel]))
		}
	}
	return systems
}

// checkSystems refuses the systems that no image can be found for.
func checkSystems(t *work.Target) (faults []error) {
	systems := systemsOf(t)
	for i := range t.Machines {
		m := &t.Machines[i]
		if district := t.Deploy.District(m.District()); district != nil && district.Image == "" {
			if _, err := cloud.System(systems[m.ID]); err != nil {
				faults = append(faults, fmt.Errorf("the machine %q: %w, or give the district %q an image", m.Name, err, district.Name))
			}
		}
	}
	return faults
}

// systemFor is what a machine's image is chosen by. A district that names its image has no use for it.
func (r *run) systemFor(machine string) model.OS {
	needed := r.systems()[machine]
	if os, err := cloud.System(needed); err == nil && needed.Name != "" {
		return os
	}
	return model.OS{}
}

// misfits lists the rented machines whose places in the target need another system than they have.
func misfits(t *work.Target, s *sight) (ids []string) {
	systems, needs := systemsOf(t), map[string]model.OS{}
	for i := range t.Machines {
		if district := t.Deploy.District(t.Machines[i].District()); district != nil && district.Image == "" {
			needs[t.Machines[i].Name] = systems[t.Machines[i].ID]
		}
	}
	for i := range s.world.Machines {
		if m := &s.world.Machines[i]; m.District() != "" && !needs[m.Name].Agrees(m.System.OS) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// placeSoftware completes a target whose machines have got their IDs, since what software keeps is of its machine alone.
func (d *Deployment) placeSoftware(t *work.Target) {
	t.Mix = d.mix(t)
	for i := range t.Units {
		if u := &t.Units[i]; u.Software != nil && len(u.Volumes) > 0 {
			u.Volumes = []work.Volume{u.Kept()}
		}
	}
}

func (r *run) prepare(ctx context.Context, s *plan.Step) error {
	u := r.units[s.Instance]
	c, err := r.software.Prepare(ctx, u)
	if err != nil {
		return err
	}
	r.routes.put(c)
	return r.noteStarted(ctx, u, s.Machine)
}

func (r *run) operate(ctx context.Context, s *plan.Step) (err error) {
	u, ran := r.units[s.Instance], true
	inPlace := u != nil && u.Software != nil && u.InPlace() == s.Copy
	switch {
	case s.How == plan.ByHand:
		return r.byHand(ctx, s)
	case inPlace && s.Operation.Name == model.Stop:
		ran, err = r.software.Halt(ctx, u, s.How != plan.Perhaps)
	case s.How == plan.AsKept:
		err = r.software.RunKept(ctx, s.Machine, s.Copy, s.Operation)
	default:
		ran, err = r.software.Run(ctx, u, s.Operation, s.How == plan.Again)
	}
	if !ran && err == nil {
		r.notef("There is no need to %v.", s)
	}
	return err
}

func (r *run) unlink(ctx context.Context, s *plan.Step) error {
	return r.software.Unlink(ctx, s.Copy, s.Operation.Tie)
}

func (r *run) await(ctx context.Context, s *plan.Step) error {
	c, err := r.software.Await(ctx, r.units[s.Instance])
	if err == nil {
		r.routes.put(c)
	}
	return err
}

// reviveSoftware starts what a failure has left stopped in the midst of a change.
func (r *run) reviveSoftware(ctx context.Context) {
	if r.software == nil {
		return
	}
	r.software.Revive(ctx, func(instance string, err error) {
		if err != nil {
			r.notef("%q is down, and cannot be started again: %v", instance, strings.SplitN(err.Error(), "\n", 2)[0])
		} else {
			r.notef("%q is started again.", instance)
		}
	})
}

// Manual is a workflow or an operation, planned for some instances.
type Manual struct {
	*plan.Plan
	scripts []work.Script
}

// PlanManual finds the steps of a workflow or an operation of what was last applied. See plan.Manual.
func (d *Deployment) PlanManual(what string, names []string) (m Manual, err error) {
	t := d.state.Target()
	if t == nil {
		return m, d.errNothing()
	}
	m.Plan, m.scripts, err = plan.Manual(clone(t), what, names)
	return m, err
}

// RunManual runs those steps. The deployment must be locked. Each script's output goes to the writer that to returns for its step.
func (d *Deployment) RunManual(ctx context.Context, m Manual, tell func(plan.Event), to func(*plan.Step) io.WriteCloser) error {
	if d.lock == nil {
		return errors.New("the deployment is not locked")
	}
	s, err := d.observe(ctx, m.Target, plan.Consent{})
	if err != nil {
		return err
	}
	r := d.newRun(s, m.Plan, tell)
	scripts := map[*plan.Step]work.Script{}
	for i := range m.Steps {
		step := &m.Steps[i]
		if scripts[step] = m.scripts[i]; s.faults[step.Machine] != nil {
			return fmt.Errorf("cannot observe %q: %w", step.Machine, s.faults[step.Machine])
		}
		// The journal takes prints of the lifecycle alone, so no other script needs more secrets than its own.
		if u := r.units[step.Instance]; slices.Contains(model.Lifecycle(), step.Operation.Name) && u.Prints == nil {
			one := work.Target{Units: []work.Unit{*u}}
			if err := resolve.Seal(&one, d.state.Deployment.ID, d.Secrets); err != nil {
				return err
			}
			u.Prints = one.Units[0].Prints
		}
	}
	r.byHand = func(ctx context.Context, s *plan.Step) error {
		w := to(s)
		return errors.Join(r.software.RunByHand(ctx, r.units[s.Instance], s.Operation.Name, scripts[s], w), w.Close())
	}
	return r.steps(ctx)
}

// Outputs gives the spec's outputs, as the machines were last seen. One that cannot be told is left out.
func (d *Deployment) Outputs() (outputs []plan.Output) {
	t := d.state.Target()
	for i := 0; t != nil && i < len(t.Outputs); i++ {
		if value, known := d.spell(t.Outputs[i].Value, t); known {
			outputs = append(outputs, plan.Output{Name: t.Outputs[i].Name, Value: value})
		}
	}
	return outputs
}

func (d *Deployment) spell(input work.Input, t *work.Target) (text string, known bool) {
	for _, part := range input {
		value, known := part.Text, part.Fact == ""
		switch {
		case known:
		case !slices.ContainsFunc(t.Units, func(u work.Unit) bool { return u.Instance == part.Instance && u.Software != nil }):
			value, known = d.state.Address.String(), d.state.Address.IsValid()
		case d.seen != nil && d.seen.software != nil:
			value, known = d.seen.software.Value(part)
			known = known && (value != "" || len(d.seen.faults) == 0)
		}
		if text += value; !known {
			return "", false
		}
	}
	return text, true
}

// containers is the platform without software.
func (s *sight) containers() platform.Platform {
	if s.software != nil {
		return s.software.Platform
	}
	return s.platform
}
