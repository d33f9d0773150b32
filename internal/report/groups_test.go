package report

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAPartOfTheFabricIsOneSuspectAndDrainsNoHost(t *testing.T) {
	g := NewWithT(t)
	leaf := Suspect{Kind: BadSwitch, Name: "leaf1", Hosts: []string{"n1", "n2"}}
	rail := Suspect{Kind: BadRail, Name: "3", Rank: 3, Hosts: []string{"n1", "n2"}}
	otherRail := Suspect{Kind: BadRail, Name: "4", Rank: 4, Hosts: []string{"n1", "n2"}}
	var r Report
	r.Accuse(leaf, rail, otherRail, leaf)
	r.Accuse(rail)
	g.Expect(r.Suspects).To(HaveLen(3))
	g.Expect(leaf.String()).To(Equal("switch leaf1 (serving n[1-2])"))
	g.Expect(leaf.Covers(0, "n1")).To(BeFalse())
	g.Expect(Exclude(r.Suspects)).To(BeEmpty())
	g.Expect(Exclude(append(r.Suspects, Suspect{Kind: BadHost, Host: "n7"}))).To(Equal("n7"))
}

func TestThePageListsTheSlowestOf2048HostsAndHasATileForEach(t *testing.T) {
	g := NewWithT(t)
	var r Report
	for host := range 2048 {
		name := fmt.Sprint("n", host)
		r.Groups = append(r.Groups, Group{Backend: "nccl", Ranks: 16384, Kind: "host", Name: name, Hosts: name, Size: 8, BusBW: 400, PeerBusBW: 400})
	}
	r.Groups[2000].Name = "<b>slow"
	r.Groups[2000].BusBW = 100
	r.Groups[2000].Slow = true
	page, err := r.html()
	g.Expect(err).NotTo(HaveOccurred())
	_, section, _ := strings.Cut(string(page), `<h2 id="groups">`)
	section, _, _ = strings.Cut(section, "</table>")
	g.Expect(strings.Count(section, "<i ")).To(Equal(2048))
	g.Expect(strings.Count(section, "<tr><td>")).To(Equal(maxListedGroups))
	g.Expect(section).To(MatchRegexp(`</thead>\s*<tr><td>&lt;b&gt;slow</td>.*\n.*25%, slow`))
}
