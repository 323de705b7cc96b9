package report

import (
	"fmt"
	"io"
	"strings"

	"consolas/deploy/plan"
	"consolas/model"
)

// WritePlan writes a plan for the operator to agree to.
func WritePlan(w io.Writer, p *plan.Plan) error {
	out := newPage(w, nil)
	shown := 0
	for i := range p.Steps {
		if p.Steps[i].Shown() {
			shown++
		}
	}
	name := fmt.Sprintf("the deployment %q of %q", p.Deployment.Name, p.Deployment.App)
	if shown == 0 {
		out.linef("Nothing to do: %s is as it should be.", name)
	} else {
		out.linef("Plan for %s:\n", name)
	}
	width, number := len(fmt.Sprint(shown)), 0
	for i := range p.Steps {
		if s := &p.Steps[i]; s.Shown() {
			number++
			out.linef("  %*d. %s%s: %s%s", width, number, s.String(), stepPrice(s), s.Reason, ifSo(s.Interrupts, "  [INTERRUPTS]"))
		}
	}
	out.linef("")
	out.facts(planFacts(p))
	for _, note := range p.Notes {
		out.linef("\n%s", note)
	}
	return out.Flush()
}

func ifSo(so bool, text string) string {
	if so {
		return text
	}
	return ""
}

func stepPrice(s *plan.Step) string {
	sign := "+"
	switch s.Do {
	case plan.Return, plan.DeleteData, plan.Release, plan.Clear:
		sign = "-"
	}
	return ifSo(s.Price != 0, fmt.Sprintf(" (%s%v a month)", sign, s.Price))
}

func planFacts(p *plan.Plan) (facts []fact) {
	add := func(name string, lines ...string) {
		for i, line := range lines {
			facts = append(facts, fact{ifSo(i == 0, name), line})
		}
	}
	switch price := p.Price; {
	case p.Partial:
	case p.Local():
		add("Price", "nothing is rented: all runs on the local engine")
	case price.After == price.Before:
		add("Price", fmt.Sprintf("%v%s a month, as before", price.After, inCurrency(price.Currency)))
	default:
		add("Price", fmt.Sprintf("%v%s a month, from %v (%s)", price.After, inCurrency(price.Currency), price.Before, signed(price.After-price.Before)))
	}
	var spares, kept, interrupted []string
	for _, m := range p.Spares {
		spares = append(spares, fmt.Sprintf("%q (%s), at %v a month for as long as the change takes", m.ID, m.Offer, m.Price))
	}
	for _, k := range p.Kept {
		kept = append(kept, fmt.Sprintf("%q of %q, on %s%s", k.Volume, k.Instance, k.Where, ifSo(k.Price != 0, fmt.Sprintf(", at %v a month", k.Price))))
	}
	for _, instance := range p.Interrupted() {
		interrupted = append(interrupted, fmt.Sprintf("%q", instance))
	}
	add("Spare", spares...)
	add("Becomes public", publicLines(p.Opens)...)
	add("No longer public", publicLines(p.Closes)...)
	add("Data kept", kept...)
	if len(interrupted) > 0 {
		add("Interrupts", strings.Join(interrupted, ", "))
	}
	return facts
}

func signed(m model.Money) string { return ifSo(m > 0, "+") + m.String() }

func publicLines(ports []plan.Public) (lines []string) {
	for _, port := range ports {
		lines = append(lines, fmt.Sprintf("%d/%s on %q%s, for %q", port.Port, port.Protocol, port.Machine, ifSo(port.Domain != "", " as "+port.Domain), port.Of))
	}
	return lines
}

// WriteStatus writes how a deployment stands.
func WriteStatus(w io.Writer, s *plan.Status) error {
	out := newPage(w, nil)
	machines, instances := [][]string{{"MACHINE", "OFFER", "STATE", ""}}, [][]string{{"INSTANCE", "COMPONENT", "MACHINE", "STATE", ""}}
	for _, m := range s.Machines {
		machines = append(machines, []string{m.Name, m.Kind, m.State, m.Detail})
	}
	for _, x := range s.Instances {
		instances = append(instances, []string{x.Name, x.Kind + ifSo(x.Software, " (software)"), x.Machine, x.State, x.Detail})
	}
	for _, rows := range [][][]string{machines, instances} {
		if len(rows) > 1 {
			out.rows("", rows, widthsOf(rows))
			out.linef("")
		}
	}
	if s.Address != "" {
		out.linef("Address: %s", s.Address)
	}
	for _, line := range publicLines(s.Public) {
		out.linef("Public: %s", line)
	}
	for _, output := range s.Outputs {
		out.linef("Output %s: %s", output.Name, output.Value)
	}
	for _, fault := range s.Faults {
		out.linef("Fault: %s", fault)
	}
	name := fmt.Sprintf("The deployment %q of %q", s.Deployment.Name, s.Deployment.App)
	switch {
	case s.Unfinished:
		out.linef("%s has an apply that has not ended well. `consolas apply` goes on with it, and `consolas apply --revert` goes back.", name)
	case s.Drift:
		out.linef("%s differs from what was applied. `consolas reconcile` mends that.", name)
	case len(s.Machines) == 0:
		out.linef("%s is destroyed.", name)
	default:
		out.linef("%s runs as applied.", name)
	}
	return out.Flush()
}
