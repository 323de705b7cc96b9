package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"consolas/lang/foreign"
	"consolas/model"
)

// node is a machine of a cluster.
type node struct {
	*object
	fields      map[string]string
	allocatable core.ResourceList
	provider    string
	leads       bool // it is of the control plane
}

func (c *cluster) set(n *node, field, value string) {
	if c.values[field] == nil {
		c.values[field] = map[string]bool{}
	}
	n.fields[field], c.values[field][value] = value, false
}

func (im *importer) readNode(o *object) {
	c, stated := im.cluster, decodeAs[core.Node](im, o).value
	if stated.Labels[core.LabelOSStable] == "windows" {
		im.doc.Drop(o.at(), "Node "+o.id.name, "only Linux nodes are read")
		return
	}
	n := &node{object: o, fields: map[string]string{}, allocatable: im.allocatable(o)}
	n.provider, _, _ = strings.Cut(stated.Spec.ProviderID, ":")
	c.nodes, c.byName[o.id.name] = append(c.nodes, n), n
	c.set(n, nodeField, o.id.name)
	c.set(n, model.ArchLabel, amd64)
	for _, label := range slices.Sorted(maps.Keys(stated.Labels)) { // a stable label comes after its beta form
		c.set(n, labelField(label), labelValue(stated.Labels[label]))
		n.leads = n.leads || label == "node-role.kubernetes.io/control-plane" || label == "node-role.kubernetes.io/master"
	}
	taints := slices.DeleteFunc(stated.Spec.Taints, func(t core.Taint) bool { return t.Effect == core.TaintEffectPreferNoSchedule })
	if stated.Spec.Unschedulable {
		taints = append(taints, core.Taint{Key: core.TaintNodeUnschedulable, Effect: core.TaintEffectNoSchedule})
	}
	var words []string
	for i := range taints {
		words = append(words, taints[i].ToString())
	}
	if slices.Sort(words); len(words) > 0 {
		set := strings.Join(slices.Compact(words), ",")
		c.set(n, taintsField, set)
		c.taintSets[set], c.values[taintsField][set] = taints, true
	}
}

func (im *importer) allocatable(o *object) core.ResourceList {
	k, list := o.peek("status", "allocatable"), core.ResourceList{}
	if !k.peek("cpu").present() || !k.peek("memory").present() {
		im.fail(o.at(), "save nodes with their status: kubectl get nodes -o yaml", "node %q does not say what is allocatable", o.id.name)
	}
	for _, stated := range k.children {
		if longExponent().MatchString(stated.text()) {
			im.fail(stated.place(), "", "%s is out of range", stated.name)
		} else if amount, err := resource.ParseQuantity(stated.text()); err != nil {
			im.fail(stated.place(), "quantities are written like 250m, 0.5, 512Mi or 2G", "%s is not a quantity", stated.name)
		} else if im.checkRange(amount, stated) {
			list[core.ResourceName(stated.name)] = amount
		}
	}
	return list
}

// offer is the nodes that nothing in the spec tells apart.
type offer struct {
	model.Machine
	first    *node
	sizes    string
	count    int
	rentable bool // its cloud has more
}

// addCluster states the offers, and the configuration that runs. It comes last, when all tests of labels are known.
func (im *importer) addCluster() {
	config := &model.Config{Format: model.Format, Status: model.Feasible}
	im.doc.App, im.doc.Running = "cluster", config
	im.doc.Statement(im.cluster.nodes[0].at(), "resource pods")
	im.addInstances(config)
	im.keepControlPlane(config)
	im.keepRegions()
	var offers []*offer
	alike, variants := map[string]*offer{}, map[string]int{}
	for _, n := range im.cluster.nodes {
		fresh := im.offerOf(n)
		if fresh == nil {
			return
		}
		identity := fmt.Sprintf("%q %q", fresh.Offer, fresh.Labels)
		figures := fmt.Sprint(identity, fresh.sizes, fresh.Price)
		if alike[figures] == nil {
			if variants[identity]++; variants[identity] > 1 {
				fresh.Labels["variant"] = strconv.Itoa(variants[identity])
			}
			alike[figures], offers = fresh, append(offers, fresh)
		}
		o := alike[figures]
		o.count, o.Name = o.count+1, n.id.name
		config.Machines, config.Price = append(config.Machines, o.Machine), config.Price+o.Price
	}
	config.Cost = config.Price
	for _, o := range offers {
		im.doc.Offer(o.first.at(), o.Offer, o.Price, o.sizes+when(!o.rentable, fmt.Sprint("  stock = ", o.count)), o.Labels)
	}
}

// offerOf gives nil, with an error, for a node that has no price.
func (im *importer) offerOf(n *node) *offer {
	o := &offer{Machine: model.Machine{Offer: cmp.Or(n.fields[offerField], "node"), Labels: map[string]string{}}, first: n}
	for field, value := range n.fields {
		always := field == zoneLabel || field == regionLabel || field == model.ArchLabel
		if always || im.cluster.values[field][value] && field != offerField && field != osLabel {
			o.Labels[field] = value
		}
	}
	o.sizes = im.sizesOf(n, o.Labels)
	kind := foreign.Kind{Name: n.id.name, Provider: n.provider, Region: n.fields[regionLabel], Zone: n.fields[zoneLabel]}
	priced := im.price(kind)
	if kind.Name = o.Offer; priced == nil {
		priced = im.price(kind)
	}
	if elsewhere := priced != nil && cmp.Or(priced.Labels[regionLabel], kind.Region) != kind.Region; im.NodePrice != nil && (priced == nil || elsewhere) {
		o.Price = *im.NodePrice
		return o
	} else if priced == nil {
		im.fail(n.at(), "give --node-price AMOUNT for all such nodes, or a --catalog FILE with the columns name (of a node or its instance type) and price",
			"no catalogue has a price for node %q%s", n.id.name, when(n.fields[offerField] != "", fmt.Sprintf(", of the type %q", o.Offer)))
		return nil
	}
	im.doc.NotePrice(n.at(), kind, priced)
	if o.Price = priced.Price; priced.Currency != "" {
		o.Labels["currency"] = priced.Currency
	}
	o.rentable = priced.Parts != model.Parts{} && o.Labels[nodeField]+o.Labels[core.LabelHostname] == ""
	return o
}

func (im *importer) price(kind foreign.Kind) *model.Offer {
	if im.Prices == nil {
		return nil
	}
	return im.Prices(kind)
}

// sizesOf writes what pods may use of a node, as they count it. The maker of its GPUs is added to the labels.
func (im *importer) sizesOf(n *node, labels map[string]string) string {
	const usualPods = 110
	memory, pods, gpus, rest := n.allocatable.Memory().Value(), cmp.Or(n.allocatable.Pods().Value(), usualPods), int64(0), ""
	for _, name := range slices.Sorted(maps.Keys(n.allocatable)) {
		switch text, amount := string(name), n.allocatable[name]; {
		case amount.IsZero():
		case strings.HasPrefix(text, core.ResourceHugePagesPrefix):
			memory += amount.Value()
		case strings.HasSuffix(text, "/gpu"):
			gpus += amount.Value()
			labels[foreign.GPUVendorLabel], _, _ = strings.Cut(text, ".")
		case im.resources[text]:
			rest += fmt.Sprintf("  %s = %d", foreign.Name(text), amount.Value())
		}
	}
	if disk := n.allocatable.StorageEphemeral().Value(); disk > 0 {
		rest += "  disk = " + foreign.Bytes(disk)
	}
	return fmt.Sprintf("cpu = %s  memory = %s  pods = %d", foreign.Cores(n.allocatable.Cpu().MilliValue()), foreign.Bytes(memory), pods) +
		when(gpus > 0, fmt.Sprint("  gpu = ", gpus)) + rest
}

// keepControlPlane holds its nodes, which no pod's needs would.
func (im *importer) keepControlPlane(config *model.Config) {
	leaders := slices.DeleteFunc(slices.Clone(im.cluster.nodes), func(n *node) bool { return !n.leads })
	if len(leaders) == 0 {
		return
	}
	at := leaders[0].at()
	c, test := im.doc.Component(im.names.take("control-plane"), at), nodeTest{field: nodeField}
	c.CPU, c.Memory = foreign.Size{At: at}, foreign.Size{At: at}
	c.Field(at, `idle = true  arch = "any"  replicas = %d`, len(leaders))
	for _, n := range leaders {
		test.values = append(test.values, n.id.name)
		config.Instances = append(config.Instances, model.Instance{Name: c.Name + "@" + n.id.name, Type: c.Name, Host: n.id.name})
	}
	m := im.variable("m")
	im.doc.Rule(at, "the nodes of the control plane stay", fmt.Sprintf("forall %s in Machine: count(%s on %[1]s) <= 1 and (count(%[2]s on %[1]s) >= 1 => %[1]s.%[3]s in %[4]s)",
		m, foreign.Name(c.Name), nodeField, foreign.List(im.cluster.mention(test).values)))
}

// keepRegions rules out a catalogue's offers in other regions than the cluster's.
func (im *importer) keepRegions() {
	if regions := im.cluster.values[regionLabel]; len(regions) > 0 {
		im.doc.Rule(im.cluster.nodes[0].at(), "machines are in the cluster's region", fmt.Sprintf("forall %s in Machine: %[1]s.region == none or %[1]s.region in %s",
			im.variable("m"), foreign.List(slices.Sorted(maps.Keys(regions)))))
	}
}

func portName(number int32) string { return "port-" + strconv.Itoa(int(number)) }
