//go:build linux

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// isSwitch matches the figure of a switch.
func isSwitch(name, hosts string) OmegaMatcher {
	return And(HaveField("Kind", "switch"), HaveField("Name", name), HaveField("Hosts", hosts), HaveField("BusBW", BeNumerically(">", 0)))
}

// nodeReader runs the manifest's init container, on the host of the API server and with the rights of the manifest's account.
type nodeReader struct {
	host         *host
	kubectl      func(args ...string) testenv.Result
	certificates string
	job          job
}

// read makes a Node below that switch, and returns the volume to which the init container has written it.
func (r nodeReader) read(t *testing.T, node, leaf string) string {
	g := NewWithT(t)
	needs(t, "curl")
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		return path
	}
	const manifest = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": {"network.topology.nvidia.com/leaf": %q}}}`
	g.Expect(r.kubectl("create", "-f", write("new.json", fmt.Sprintf(manifest, node, leaf)))).To(ends(0))
	pod := r.job.Spec.Template.Spec
	write("token", strings.TrimSpace(r.kubectl("create", "token", pod.ServiceAccountName).Output))

	// In place of the volumes and of the cluster's DNS:
	mounted := strings.NewReplacer("/account/ca.crt", r.certificates, "/account/", dir+"/", "/node/", dir+"/")
	command := []string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc/hosts && exec "$@"`, write("hosts", "127.0.0.1 kubernetes.default.svc\n")}
	for _, word := range pod.InitContainers[0].Command {
		command = append(command, mounted.Replace(word))
	}
	env := []string{"KUBERNETES_SERVICE_PORT=6443", "no_proxy=*"}
	for _, v := range pod.InitContainers[0].Env {
		env = append(env, v.Name+"="+v.resolve(r.job, node))
	}
	g.Expect(r.host.run(t, env, command...)).To(And(ends(0), HaveField("Output", BeEmpty())))
	return dir
}
