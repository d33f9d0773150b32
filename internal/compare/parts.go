package compare

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// part is a piece of hardware that can be told from every other.
type part struct {
	// sort is "chassis", "GPU" or "NIC", and slot is where it sits, as in "GPU 3".
	sort, slot string
	// id is what every release that lists its sort has recorded. A GPU may have a serial number besides.
	id, serial string
}

func (p part) String() string {
	if p.serial == "" {
		return p.id
	}
	return p.serial + " (" + p.id + ")"
}

func partsOf(h report.Host) []part {
	parts := []part{{sort: "chassis", slot: "chassis", id: h.Serial}}
	for _, gpu := range h.GPUs {
		parts = append(parts, part{sort: "GPU", slot: nameOfGPU(gpu), id: cmp.Or(gpu.UUID, gpu.Serial), serial: gpu.Serial})
	}
	for _, nic := range h.NICs {
		parts = append(parts, part{sort: "NIC", slot: nic.Name, id: nic.GUID})
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.id == "" })
}

// replacements returns the parts of a host that have gone or come. One that has only moved is no change, since the loss of a GPU renumbers the rest.
func replacements(before, after []part) []change {
	var slots folding[string, change]
	for _, gone := range partsOnlyIn(before, after) {
		slots.at(gone.slot).from = gone.String()
	}
	for _, come := range partsOnlyIn(after, before) {
		slots.at(come.slot).to = come.String()
	}
	var changes []change
	for slot, c := range slots.all() {
		c.subject = subject{kind: PartKind, name: slot}
		changes = append(changes, *c)
	}
	return changes
}

// partsOnlyIn returns the parts that the others lack. It passes over a sort of which they have none, since their report may not have listed it.
func partsOnlyIn(parts, others []part) []part {
	hasSort := map[string]bool{}
	hasID := map[string]bool{}
	for _, other := range others {
		hasSort[other.sort] = true
		hasID[other.id] = true
	}
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return hasID[p.id] || !hasSort[p.sort] })
}
