package report

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/net/html"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// shown is the elements of a page.
type shown struct {
	// texts holds the text of each element, by its name.
	texts      map[string][]string
	attributes []string
}

// inChromium returns the folder's page as Chromium has it, after any script has run.
func inChromium(t *testing.T, dir string) shown { return parse(t, runChromium(t, dir, "--dump-dom")) }

// runChromium opens the folder's page with the flags, and returns what Chromium prints.
func runChromium(t *testing.T, dir string, flags ...string) string {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "needs chromium on PATH")
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync",
	}
	args = append(args, flags...)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	// Its helpers may still write to the profile after it has ended, which would fail a TempDir's removal.
	profile, err := os.MkdirTemp("", "chromium")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	args = append(args, "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+profile, "file://"+filepath.Join(dir, htmlName))
	output, err := testenv.Command(t.Context(), nil, chromium, args...).Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(output)
}

func parse(t *testing.T, source string) shown {
	root, err := html.Parse(strings.NewReader(source))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	page := shown{texts: map[string][]string{}}
	for node := range root.Descendants() {
		if node.Type != html.ElementNode {
			continue
		}
		var text strings.Builder
		for part := range node.Descendants() {
			if part.Type == html.TextNode {
				text.WriteString(part.Data)
			}
		}
		page.texts[node.Data] = append(page.texts[node.Data], text.String())
		for _, attribute := range node.Attr {
			page.attributes = append(page.attributes, attribute.Key)
		}
	}
	return page
}

// The page has no script, so a browser would hold just what a parser does.
func TestThePageOfAThousandHosts(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	source, err := cluster(1024).published().html()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(source)).To(BeNumerically("<", 5<<18))
	page := parse(t, string(source))
	g.Expect(page.texts).NotTo(HaveKey("script"))
	g.Expect(page.texts["h1"]).To(Equal([]string{"Failed"}))
	g.Expect(page.texts["h2"]).To(Equal([]string{"Hosts", "Suspects", "Failures", "Matrix", "Bandwidth", "Pairs", "Inventory"}))
	g.Expect(page.texts["pre"]).To(ContainElements("srun --exclude=node0001", "allcheck run --seed 81723 --focus 'all-reduce sum float32'"))
	g.Expect(page.texts["h3"]).To(ContainElements("all-reduce on nccl, 8192 ranks", "all-gather on nccl, 8192 ranks mock: not a hardware figure"))
	g.Expect(page.texts["pre"][0]).To(Equal("scontrol update state=drain reason=allcheck nodename=node0001"))
	rows := slices.DeleteFunc(page.texts["tbody"], func(row string) bool { return !strings.Contains(row, "chassis") })
	g.Expect(rows).To(HaveLen(1024))
	g.Expect(rows[0]).To(MatchRegexp(`^node0001failGPU 2: .*chassis CH00000001 GPUs( 165490001\d+){8} NICs( a088:\S+){8}$`), "a failure comes first")
	g.Expect(rows).To(ContainElement(MatchRegexp(`^node1023.* 1654910230007 NICs`)), "the last GPU of the last host")
	g.Expect(page.texts["svg"]).To(And(HaveLen(2), HaveEach(ContainSubstring("float32 sum, in place"))))
	g.Expect(page.texts["li"]).To(ContainElement(HavePrefix("rank 10 (node0001): 21.8 GB/s")))
	g.Expect(page.texts["td"]).To(ContainElements("node[0000,0002-1023] (1023 hosts)", "570.12"))
	attributes := slices.Compact(slices.Sorted(slices.Values(page.attributes)))
	g.Expect(attributes).NotTo(ContainElement(BeElementOf("src", "href")), "it is self-contained")
}

func TestMarkupInNamesAndOutputStaysTextInChromium(t *testing.T) {
	t.Parallel()
	const hostile = `"'></text></svg></pre></title><script>document.title="ran"</script><img src=x onerror=alert(1)>&amp;`
	g := NewWithT(t)
	page := inChromium(t, written(t, everywhere(hostile)))
	g.Expect(page.texts).NotTo(Or(HaveKey("script"), HaveKey("img")))
	g.Expect(page.attributes).NotTo(ContainElement("onerror"))
	g.Expect(page.texts["title"]).To(Equal([]string{"allcheck: fail"}))
	g.Expect(page.texts["h2"]).To(Equal([]string{"Suspects", "Program", "Misuse", "Failures", "Matrix", "Bandwidth", "Pairs", "Inventory"}))
	for _, element := range []string{"pre", "td", "li", "svg"} {
		g.Expect(page.texts[element]).To(ContainElement(ContainSubstring(hostile)), element)
	}
}

func TestMarkupInAHostsRowAndInTheRunsIDStaysText(t *testing.T) {
	t.Parallel()
	const hostile = `"'};</style></td></pre><script>document.title="ran"</script>`
	g := NewWithT(t)
	r := everywhere(hostile)
	r.Program = nil
	r.Run = hostile
	r.Inventory.Hosts[0].Serial = hostile
	page := parse(t, content(t, written(t, r), htmlName))
	g.Expect(page.texts).NotTo(HaveKey("script"))
	g.Expect(page.texts["td"]).To(ContainElements(hostile, HavePrefix("chassis "+hostile)))
	g.Expect(page.texts["style"]).To(HaveLen(2))
}
